//! Meshes go into the running scene and come out of it, and its geometry can be measured.

use tokio_stream::StreamExt;
use tonic::Code;

use crate::harness::Folder;
use crate::harness::mesh::Mesh as Triangles;
use crate::harness::proto::add_body::Surface;
use crate::harness::proto::*;
use crate::harness::served::*;

const AWAY: [f64; 3] = [0.2, 0.0, 0.1];

#[tokio::test]
async fn an_uploaded_mesh_becomes_a_body_that_can_be_drawn() {
    let served = Served::start(WALL).await;
    let ball = Triangles::icosphere(10.0, 4).binary_stl("");
    let mesh = served.upload(["ball", "STL", "mm"], &ball).await.unwrap();
    assert_eq!((mesh.triangles, parts(mesh.bounds_max)[2]), (5120, 0.01));
    assert_eq!(served.describe().await.meshes, [mesh]);
    let surface = Surface::Mesh("ball".to_owned());
    served
        .edit([shaped("pearl", Motion::Static, AWAY, surface)])
        .await
        .unwrap();
    let name = "ball".to_owned();
    served
        .scene()
        .delete_mesh(DeleteMeshRequest { name })
        .await
        .unwrap();
    assert_eq!(served.describe().await.meshes, []);

    let body = "pearl".to_owned();
    let chunks = served
        .scene()
        .get_surface(GetSurfaceRequest {
            for_drawing: false,
            body,
        })
        .await;
    let chunks: Vec<_> = chunks
        .unwrap()
        .into_inner()
        .map(Result::unwrap)
        .collect()
        .await;
    let vertices = Vec::from_iter(chunks.iter().flat_map(|it| it.vertices.clone()));
    let corners = Vec::from_iter(chunks.iter().flat_map(|it| it.triangles.clone()));
    assert_eq!(corners.len(), 3 * 5120);
    for corner in corners {
        let radius = distance(vertices.as_chunks().0[corner as usize], [0.0; 3]);
        assert!((radius - 0.01).abs() < 1e-8);
    }

    for (header, file, phrases) in [
        (["cut", "stl", ""], &ball[..999], ["`cut`", "again"]),
        (
            ["bad", "obj", ""],
            b"v 0 0 0\nv x 0 0\n",
            ["`bad`", "line 2"],
        ),
        (["odd", "../step", ""], &ball, ["`odd`", ".stl"]),
        (["far", "stl", "furlong"], &ball, ["`furlong`", "`mm`"]),
    ] {
        assert_refused(
            served.upload(header, file).await,
            Code::InvalidArgument,
            &phrases,
        );
    }
}

#[tokio::test]
async fn a_saved_scene_serves_again_as_it_was() {
    let served = Served::start(WALL).await;
    let file = Triangles::icosphere(1.0, 4).text_stl();
    served
        .upload(["../ball", "stl", "cm"], file.as_bytes())
        .await
        .unwrap();
    let ball = |name, x| {
        shaped(
            name,
            Motion::Static,
            [x, 0.0, 0.1],
            Surface::Mesh("../ball".into()),
        )
    };
    let part = add("say \"part\"", Motion::Dynamic, [0.2, 0.0, 0.011]);
    let edits = [
        ball("left", -0.1),
        ball("right", 0.1),
        part,
        friction("floor", 0.3),
    ];
    served
        .edit(
            edits
                .into_iter()
                .chain([stiffness("hand", 800.0), gravity(-3.0)]),
        )
        .await
        .unwrap();
    served.run_for(200).await;
    served.pause(true).await;

    let folder = Folder::new();
    let mut files = std::collections::BTreeMap::<_, Vec<u8>>::new();
    let mut chunks = served
        .scene()
        .save_scene(SaveSceneRequest {})
        .await
        .unwrap()
        .into_inner();
    while let Some(chunk) = chunks.message().await.unwrap() {
        files.entry(chunk.name).or_default().extend(chunk.data);
    }
    assert!(files.keys().eq(["mesh-1.obj", "scene.toml"]));
    files
        .iter()
        .for_each(|(name, data)| drop(folder.write(name, data)));
    let command = folder.command("serve scene.toml --listen 127.0.0.1:0 --realtime false");
    let again = Served::spawn(folder, command).await;

    let (mut before, after) = (served.describe().await, again.describe().await);
    assert_eq!(
        (before.gravity, before.skin, &before.tools),
        (after.gravity, after.skin, &after.tools)
    );
    before.bodies.sort_by(|a, b| a.name.cmp(&b.name));
    assert_eq!(after.bodies.len(), 5);
    for (mut old, mut new) in before.bodies.into_iter().zip(after.bodies) {
        let [from, to] = [&mut old, &mut new].map(|it| position(it.state.take().unwrap().pose));
        assert_near(to, from, 1e-5);
        (new.surface, new.drawing) = (old.surface, old.drawing);
        assert_eq!(old, new);
    }
}

#[tokio::test]
async fn rays_and_clearances_meet_closed_forms() {
    let served = Served::start(WALL).await;
    let ball = shaped(
        "ball",
        Motion::Static,
        [0.1, 0.0, 0.02],
        Surface::SphereRadius(0.005),
    );
    served.edit([ball]).await.unwrap();
    let cast = async |direction, max_distance, ignore: &[&str]| {
        let ray = CastRayRequest {
            origin: vector([0.103, 0.0, 1.0]),
            direction: vector(direction),
            max_distance,
            ignore: ignore.iter().map(|it| it.to_string()).collect(),
        };
        served
            .scene()
            .cast_ray(ray)
            .await
            .map(|it| it.into_inner().hit)
    };
    let down = [0.0, 0.0, -7.0];
    let hit = cast(down, None, &[]).await.unwrap().unwrap();
    assert!(hit.body == "ball" && (hit.distance - 0.976).abs() < 1e-7);
    assert_near(parts(hit.point), [0.103, 0.0, 0.024], 1e-7);
    assert_near(parts(hit.body_point), [0.003, 0.0, 0.004], 1e-7);
    assert_near(parts(hit.normal), [0.6, 0.0, 0.8], 1e-4);
    assert_eq!(
        cast(down, None, &["ball"]).await.unwrap().unwrap().body,
        "floor"
    );
    assert_eq!(cast(down, Some(0.9), &[]).await.unwrap(), None);
    assert_refused(
        cast([0.0; 3], None, &[]).await,
        Code::InvalidArgument,
        &["direction"],
    );
    assert_refused(
        cast(down, None, &["bal"]).await,
        Code::NotFound,
        &["`ball`"],
    );

    let measure = async |first: &str, second: &str| {
        let (first, second) = (first.to_owned(), second.to_owned());
        served
            .scene()
            .measure_clearance(MeasureClearanceRequest { first, second })
            .await
    };
    let gap = measure("cube", "ball").await.unwrap().into_inner();
    assert!((gap.distance - 0.085).abs() < 1e-9);
    assert_near(parts(gap.first_point), [0.01, 0.0, 0.02], 1e-9);
    assert_near(parts(gap.second_point), [0.095, 0.0, 0.02], 1e-9);
    assert_refused(
        measure("cube", "cube").await,
        Code::InvalidArgument,
        &["name two"],
    );
}
