//! A mirror of the scene, for a renderer in C.

use std::collections::HashMap;
use std::ffi::{CString, c_char};
use std::ptr::null;
use std::sync::Arc;

use tangere_client::{Mesh, SceneMirror};

use crate::boundary::{c_string, guarded};
use crate::options::TangereServer;
use crate::values::TangerePose;

/// A copy of a server's scene. Use it from one thread at a time. A null one gives zeros.
pub struct TangereScene {
    mirror: SceneMirror,
    bodies: Vec<TangereBody>,
    /// The bodies' names in their order, which are made again only when they change.
    names: Vec<CString>,
    lost: Option<CString>,
    /// Each mesh's number, by its address. Holding the mesh keeps that from being used again.
    numbers: HashMap<*const Mesh, (u64, Arc<Mesh>)>,
    count: u64,
}

/// A rigid body, or a piece of tissue.
#[repr(C)]
pub struct TangereBody {
    /// Unique among the bodies.
    pub name: *const c_char,
    /// Its frame in the scene.
    pub pose: TangerePose,
    /// Changes when the lists below do, and is shared by bodies that look alike. It is zero until
    /// they have come.
    pub mesh: u64,
    pub vertex_count: usize,
    pub triangle_count: usize,
    /// x, y and z of each vertex, in the body's frame.
    pub vertices: *const f32,
    /// Each vertex's unit normal, likewise.
    pub normals: *const f32,
    /// Each vertex's red, green and blue, in sRGB. Null if the body has no colour.
    pub colours: *const u8,
    /// Indices a, b and c for each triangle, for which (b - a) x (c - a) points outwards.
    pub triangles: *const u32,
}

/// The scene at one tick. What it points to lasts until the next `tangere_scene_update`.
#[derive(Default)]
#[repr(C)]
pub struct TangereFrame {
    /// Simulated time since the server's start.
    pub seconds: f64,
    pub bodies: *const TangereBody,
    pub body_count: usize,
    /// Why the link is lost, or null. The bodies are then the last that were known.
    pub lost: *const c_char,
}

/// Starts to follow a scene at so many frames a second, waiting up to 6 s for the first. On failure
/// it gives null: see `tangere_last_error`. Later losses of the link are retried.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tangere_scene_open(
    server: Option<&TangereServer>,
    rate_hz: f64,
) -> Option<Box<TangereScene>> {
    guarded(|| {
        // SAFETY: the caller vouches for its strings.
        let (address, credentials, convention) =
            unsafe { server.ok_or("give a `server`")?.read() }?;
        Ok(Some(Box::new(TangereScene {
            mirror: SceneMirror::connect(address, &credentials, convention, rate_hz)?,
            bodies: Vec::new(),
            names: Vec::new(),
            lost: None,
            numbers: HashMap::new(),
            count: 0,
        })))
    })
}

/// Frees the scene, and all that its frames point to.
#[unsafe(no_mangle)]
pub extern "C" fn tangere_scene_close(scene: Option<Box<TangereScene>>) {
    guarded(|| {
        drop(scene);
        Ok(())
    });
}

/// The newest frame. Call it once for each that you draw. It never waits for the network.
#[unsafe(no_mangle)]
pub extern "C" fn tangere_scene_update(scene: Option<&mut TangereScene>) -> TangereFrame {
    guarded(|| Ok(scene.map(TangereScene::update).unwrap_or_default()))
}

fn start<T, const N: usize>(list: Option<&[[T; N]]>) -> *const T {
    list.filter(|it| !it.is_empty())
        .map_or(null(), |it| it.as_flattened().as_ptr())
}

impl TangereScene {
    fn update(&mut self) -> TangereFrame {
        let (view, known) = (self.mirror.update(), std::mem::take(&mut self.numbers));
        self.names.resize_with(view.bodies.len(), CString::default);
        self.bodies.clear();
        for (body, name) in view.bodies.iter().zip(&mut self.names) {
            if name.as_bytes() != body.name.as_bytes() {
                *name = c_string(&body.name);
            }
            let number = body.mesh.as_ref().map_or(0, |mesh| {
                let entry = self
                    .numbers
                    .entry(Arc::as_ptr(mesh))
                    .or_insert_with_key(|address| {
                        self.count += 1;
                        (
                            known.get(address).map_or(self.count, |it| it.0),
                            mesh.clone(),
                        )
                    });
                entry.0
            });
            let mesh = body.mesh.as_deref();
            self.bodies.push(TangereBody {
                name: name.as_ptr(),
                pose: body.pose.into(),
                mesh: number,
                vertex_count: mesh.map_or(0, |it| it.vertices.len()),
                triangle_count: mesh.map_or(0, |it| it.triangles.len()),
                vertices: start(mesh.map(|it| &it.vertices[..])),
                normals: start(mesh.map(|it| &it.normals[..])),
                colours: start(mesh.map(|it| &it.colours[..])),
                triangles: start(mesh.map(|it| &it.triangles[..])),
            });
        }
        self.lost = view.lost.as_ref().map(|it| c_string(&it.to_string()));
        TangereFrame {
            seconds: view.seconds,
            bodies: self.bodies.as_ptr(),
            body_count: self.bodies.len(),
            lost: self.lost.as_ref().map_or(null(), |it| it.as_ptr()),
        }
    }
}
