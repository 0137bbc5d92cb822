//! Photographs of a surface become that surface, and a doubtful result says so.

use std::fs::{self, File};

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{DynamicImage, GrayImage, ImageEncoder, Luma};
use serde_json::Value;

use crate::harness::studio::{KNOWN, Photograph, Studio, Vector, WIDTH, height, ring};
use crate::harness::{Folder, Outcome, assert_mentions, utf16};

const UNKNOWN: &str = "width = 0.1\ngamma = 1\n";
/// From the hollow's bottom to the hill's top.
const DEPTH: f64 = 0.009;

/// A folder of photographs, and their tables.
fn shot(studio: &Studio) -> (Folder, String) {
    let folder = Folder::new();
    let photos = studio.shoot(&folder.path(""));
    (folder, photos)
}

fn relief(folder: &Folder, specification: impl AsRef<[u8]>, flags: &str) -> Outcome {
    folder.write("spec.toml", specification);
    folder.run(&format!("relief spec.toml --output out.obj {flags}"))
}

fn vertices(folder: &Folder) -> Vec<Vector> {
    let numbers = |line: &str| Vector::from_iterator(line.split(' ').map(|it| it.parse().unwrap()));
    let text = folder.read("out.obj");
    Vec::from_iter(
        text.lines()
            .filter_map(|it| it.strip_prefix("v ").map(numbers)),
    )
}

/// Asserts the width, and that the heights' standard error is within this share of the depth.
#[track_caller]
fn assert_is_the_surface(folder: &Folder, share: f64) {
    let vertices = vertices(folder);
    let right = vertices.iter().map(|it| it.x).fold(0.0, f64::max);
    assert!((right - WIDTH / 2.0).abs() < 1e-6, "{right}");
    let errors = vertices.iter().map(|it| it.z - height(it.x, it.y));
    let found = nalgebra::DVector::from_vec(errors.collect())
        .variance()
        .sqrt()
        / DEPTH;
    assert!(found < share, "heights are off by {found} of the depth");
}

/// The numbers in the summary's row of this label.
fn row(outcome: &Outcome, label: &str) -> Vec<f64> {
    let line = outcome.stdout.lines().find_map(|it| it.strip_prefix(label));
    let words = line.unwrap().split([' ', ',', '[', ']']);
    words.filter_map(|it| it.parse().ok()).collect()
}

#[test]
fn normals_are_no_noisier_than_the_photographs() {
    for noise in [0.01, 0.02, 0.05] {
        let studio = Studio {
            noise,
            ..Studio::default()
        };
        let (folder, photos) = shot(&studio);
        relief(&folder, format!("{KNOWN}{photos}"), "--triangles 5000").succeeded();
        let error = studio.normal_error(&folder.path("out.normals.png"));
        assert!(error < 1.2 * noise, "{error} at {noise}");
        assert_is_the_surface(&folder, 0.03);
    }
}

fn srgb(photograph: &Photograph) -> DynamicImage {
    let encode = |value: u16| 1.055 * (f64::from(value) / 65535.0).powf(1.0 / 2.4) - 0.055;
    let codes = photograph.iter().map(|&it| (65535.0 * encode(it)) as u16);
    let (width, height) = photograph.dimensions();
    Photograph::from_vec(width, height, codes.collect())
        .unwrap()
        .into()
}

/// EXIF data that asks for a quarter turn clockwise.
const TURNED: &[u8] = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";

fn save_on_its_side(picture: &DynamicImage, mut encoder: impl ImageEncoder) {
    encoder.set_exif_metadata(TURNED.to_vec()).unwrap();
    let picture = DynamicImage::from(picture.rotate270().to_rgb8());
    picture.write_with_encoder(encoder).unwrap();
}

#[test]
fn every_kind_of_picture_gives_the_surface() {
    let studio = Studio {
        size: [160, 120],
        ..Studio::default()
    };
    let (folder, photos) = shot(&studio);
    let settings = KNOWN.replace("gamma = 1\n", "");
    for kind in [
        "8.png",
        "16.png",
        "8.tif",
        "16.TIFF",
        "turned.png",
        "turned.jpg",
    ] {
        for lamp in 0..3 {
            let picture = srgb(&studio.photograph(lamp));
            let path = folder.path(&format!("{lamp}.{kind}"));
            let file = File::create(&path).unwrap();
            match kind {
                "8.png" => picture.to_rgba8().save(path).unwrap(),
                "8.tif" => picture.to_luma8().save(path).unwrap(),
                "turned.png" => save_on_its_side(&picture, PngEncoder::new(file)),
                "turned.jpg" => save_on_its_side(&picture, JpegEncoder::new_with_quality(file, 95)),
                _ => picture.to_rgb16().save(path).unwrap(),
            }
        }
        let specification = settings.clone() + &photos.replace("png", kind);
        let outcome = relief(&folder, specification, "--triangles 3000").succeeded();
        assert_eq!(outcome.stderr, "", "{kind}");
        assert_is_the_surface(&folder, 0.01);
    }
}

/// Sets the pixels within 25 of a place.
fn blot(folder: &Folder, file: &str, [x, y]: [u32; 2], value: u16) {
    let mut picture = image::open(folder.path(file)).unwrap().into_luma16();
    for (column, row, pixel) in picture.enumerate_pixels_mut() {
        if column.abs_diff(x).pow(2) + row.abs_diff(y).pow(2) < 625 {
            pixel.0 = [value];
        }
    }
    picture.save(folder.path(file)).unwrap();
}

#[test]
fn shadows_and_saturation_are_left_out_and_shown() {
    for (lamps, colour, share) in [(5, None, 0.002), (3, Some([240, 190, 40]), 0.02)] {
        let (folder, photos) = shot(&Studio {
            lamps: ring(lamps, 0.6),
            ..Studio::default()
        });
        blot(&folder, "0.png", [140, 110], 300);
        blot(&folder, "1.png", [50, 130], u16::MAX);
        relief(&folder, format!("{KNOWN}{photos}"), "--triangles 3000").succeeded();
        assert_is_the_surface(&folder, share);
        let map = image::open(folder.path("out.quality.png")).unwrap();
        for place in [(140, 110), (50, 130)] {
            let found = map.to_rgb8()[place].0;
            assert_eq!(found, colour.unwrap_or([found[0].max(245); 3]));
        }
    }
}

#[test]
fn a_masked_relief_with_a_base_is_a_solid_that_a_scene_loads() {
    let (folder, photos) = shot(&Studio::default());
    let washer = GrayImage::from_fn(200, 200, |x, y| {
        let radius = (f64::from(x) - 99.5).hypot(f64::from(y) - 99.5);
        Luma([255 * u8::from((20.0..80.0).contains(&radius))])
    });
    washer.save(folder.path("mask.png")).unwrap();
    folder.write("spec.toml", format!("{KNOWN}mask = 'mask.png'\n{photos}"));
    let command = "relief spec.toml --output coin.stl --triangles 2000 --base 0.002";
    folder.run(command).succeeded();
    let report = folder.run("inspect coin.stl --json").succeeded().stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    for (key, count) in [
        ("open_edges", 0),
        ("flipped_triangles", 0),
        ("components", 1),
    ] {
        assert_eq!(report[key], count, "{key}");
    }
    assert!((1900..=2000).contains(&report["triangles"].as_u64().unwrap()));

    let steps = (0..400 * 400).map(|it| [it % 400, it / 400].map(f64::from));
    let points = steps.map(|it| it.map(|step| (step - 199.5) * WIDTH / 400.0));
    let inside = points.filter(|[x, y]| (0.01..0.04).contains(&x.hypot(*y)));
    let heights = Vec::from_iter(inside.map(|[x, y]| height(x, y)));
    let floor = heights.iter().copied().fold(0.0, f64::min) - 0.002;
    let volume = heights.iter().map(|it| it - floor).sum::<f64>() * (WIDTH / 400.0).powi(2);
    let found = report["volume"].as_f64().unwrap();
    assert!((found / volume - 1.0).abs() < 0.03, "{found} for {volume}");
    folder.run("check coin.stl").succeeded();
}

#[test]
fn a_sphere_gives_the_lamps_and_the_reflectance() {
    for (finish, settings) in [
        ([0.3, 0.6, 3.0], format!("{UNKNOWN}[sphere]\n")),
        (
            [0.0, 1.0, 900.0],
            format!("{KNOWN}[sphere]\nmirror = true\n"),
        ),
    ] {
        let studio = Studio {
            finish,
            noise: 0.01,
            ..Studio::default()
        };
        let (folder, _) = shot(&Studio::default());
        let mut specification = settings + "centre = [110, 95]\nradius = 80\n";
        for lamp in 0..3 {
            let ball = studio.render(lamp, |column, row| {
                let [x, y] = [f64::from(column) - 109.5, 94.5 - f64::from(row)];
                let z = (6400.0 - x * x - y * y).sqrt();
                Vector::new(x, y, z).map(|it| if z > 0.0 { it / 80.0 } else { 0.0 })
            });
            ball.save(folder.path(&format!("ball{lamp}.png"))).unwrap();
            specification +=
                &format!("[[photo]]\nfile = '{lamp}.png'\nsphere_file = 'ball{lamp}.png'\n");
        }
        let outcome = relief(&folder, &specification, "--triangles 3000").succeeded();
        for (lamp, number) in studio.lamps.iter().zip(1..) {
            let found = Vector::from_row_slice(&row(&outcome, &format!("photo {number}"))[..3]);
            assert!((found - lamp).norm() < 0.01, "{outcome:?}");
        }
        assert!((row(&outcome, "reflectance")[2] - 3.0).abs() < 0.2);
        assert_is_the_surface(&folder, 0.02);
        relief(&folder, specification.replace("110", "190"), "").refused(&[
            "ball0.png",
            "beyond the picture",
            "`centre`",
        ]);
    }
}

#[test]
fn an_unknown_reflectance_is_fitted() {
    for finish in [[0.3, 0.6, 3.0], [0.5, 0.3, 20.0], [0.8, 0.0, 1.0]] {
        let (folder, photos) = shot(&Studio {
            lamps: ring(6, 0.6),
            finish,
            noise: 0.005,
            ..Studio::default()
        });
        let outcome = relief(&folder, format!("{UNKNOWN}{photos}"), "--triangles 3000").succeeded();
        assert_eq!(outcome.stderr, "", "{finish:?}");
        assert_mentions(&outcome.stdout, &["fitted", "misfit"]);
        assert_is_the_surface(&folder, 0.03);
    }
}

#[test]
fn a_poor_fit_warns_and_falls_back_to_matt() {
    let (folder, photos) = shot(&Studio {
        lamps: ring(5, 0.6),
        ..Studio::default()
    });
    for lamp in 0..5 {
        let path = folder.path(&format!("{lamp}.png"));
        let mut picture = image::open(&path).unwrap().into_luma16();
        // Blotches that move with the lamp, as no one finish would make.
        for (x, y, Luma([value])) in picture.enumerate_pixels_mut() {
            let phase = f64::from(x * (lamp + 1) + y * (5 - lamp)) / 30.0;
            *value = (f64::from(*value) * (0.7 + 0.3 * phase.sin())) as u16;
        }
        picture.save(path).unwrap();
    }
    let outcome = relief(&folder, format!("{UNKNOWN}{photos}"), "--triangles 500").succeeded();
    assert_mentions(&outcome.stderr, &["fit of reflectance is poor", "matt"]);
    assert_eq!(row(&outcome, "reflectance").len(), 1);
}

#[test]
fn a_specification_means_the_same_however_it_is_saved() {
    let (folder, photos) = shot(&Studio::default());
    let clean = format!("version = 1\n{KNOWN}{photos}");
    let mesh = |text: &[u8]| {
        relief(&folder, text, "--triangles 500").succeeded();
        folder.read("out.obj")
    };
    let expected = mesh(clean.as_bytes());
    for text in [
        utf16(&clean),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        clean.replace("width = 0.1", "Width\t=\t0,1").into(),
    ] {
        assert!(mesh(&text) == expected);
    }
}

#[test]
fn bad_input_is_refused_by_name_and_leaves_no_output() {
    let (folder, photos) = shot(&Studio::default());
    let good = format!("{KNOWN}{photos}");
    let in_line = [-0.5, 0.0, 0.5].map(|x| Vector::new(x, 0.0, 1.0).normalize());
    let in_line = shot(&Studio {
        lamps: in_line.into(),
        ..Studio::default()
    });
    let save = |size, name| GrayImage::new(size, 200).save(folder.path(name)).unwrap();
    save(150, "narrow.png");
    save(200, "black.png");
    save(200, "black.jpg");
    for (whole, cut) in [("0.png", "cut.png"), ("black.jpg", "cut.jpg")] {
        let bytes = fs::read(folder.path(whole)).unwrap();
        folder.write(cut, &bytes[..bytes.len() * 3 / 4]);
    }
    folder.write("text.png", "no picture");
    folder.write("spec.toml", "");
    let before = folder.file_count();
    let with = |file| good.replace("1.png", file);
    let two = good.rsplit_once("[[photo]]").unwrap().0;
    for (specification, phrases) in [
        (KNOWN.to_owned() + &in_line.1, ["one plane", "move a lamp"]),
        (with("narrow.png"), ["narrow.png", "150 by 200"]),
        (with("absent.png"), ["absent.png", "path"]),
        (with(""), ["`file`", "the name of a file"]),
        (with("text.png"), ["text.png", "PNG, JPEG or TIFF"]),
        (with("cut.png"), ["cut.png", "export it again"]),
        (with("cut.jpg"), ["cut.jpg", "cut off"]),
        (with("black.png"), ["hardly a pixel", "exposure"]),
        (with("0.png"), ["same `file`", "line 4"]),
        (two.to_owned(), ["has 2", "at least three"]),
        (
            format!("mask = 'black.png'\n{good}"),
            ["black.png", "white"],
        ),
        (format!("version = 2\n{good}"), ["version", "number 1"]),
        (good.replace("width", "widht"), ["widht", "`width`"]),
        (good.replace("0.8]", "-0.8]"), ["light", "z above 0"]),
    ] {
        relief(&folder, specification, "").refused(&phrases);
        assert_eq!(folder.file_count(), before, "{phrases:?}");
    }
    (folder.run("relief spec.toml --output out.ply")).refused(&["out.ply", ".stl or .obj"]);
}
