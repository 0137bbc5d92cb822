//! The part of the build script that bundles the workbench. Without Node.js or a network the build
//! goes on, and the server has the reason in place of the page.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};

use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, io};

const SWITCH: &str = "TANGERE_WORKBENCH";
const MANIFESTS: [&str; 2] = ["package.json", "package-lock.json"];
const SOURCES: [&str; 2] = ["scripts", "src"];

/// Writes `workbench.rs`: each file's name and bytes, or why there are none.
pub fn workbench(out: &Path, descriptors: &Path) -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={SWITCH}");
    let switch = env::var(SWITCH).unwrap_or_default();
    let bundled = match switch.as_str() {
        "" | "require" => bundle(out, descriptors),
        "skip" => Err(io::Error::other(format!("{SWITCH} was `skip`"))),
        _ => {
            return Err(io::Error::other(format!(
                "{SWITCH} must be `require` or `skip`"
            )));
        }
    };
    let code = match bundled {
        Ok(files) => {
            let entry = |file: &PathBuf| {
                let name = file.file_name().unwrap_or_default();
                format!("({name:?}, include_bytes!({file:?})),")
            };
            format!("Ok(&[{}])", String::from_iter(files.iter().map(entry)))
        }
        Err(cause) => {
            let level = if switch == "require" {
                "error"
            } else {
                "warning"
            };
            if switch != "skip" {
                println!("cargo::{level}=the workbench's page is left out: {cause}");
            }
            format!("Err({:?})", cause.to_string())
        }
    };
    fs::write(out.join("workbench.rs"), code)
}

/// Works on a copy, since a build may not write among its sources.
fn bundle(out: &Path, descriptors: &Path) -> io::Result<Vec<PathBuf>> {
    let copy = out.join("workbench");
    if copy.exists() {
        fs::remove_dir_all(&copy)?;
    }
    fs::create_dir(&copy)?;
    for name in MANIFESTS.iter().chain(&SOURCES) {
        copy_and_watch(&Path::new("workbench").join(name), &copy.join(name))?;
    }
    let version = run(Command::new("node").arg("--version"))?;
    let major = version.trim_start_matches('v').split('.').next();
    if major.and_then(|it| it.parse().ok()) < Some(20) {
        return Err(io::Error::other(format!(
            "Node.js {} is too old",
            version.trim()
        )));
    }
    link_folder(&packages(out)?, &copy.join("node_modules"))?;
    let node = || {
        let mut node = Command::new("node");
        node.current_dir(&copy);
        node
    };
    run(node()
        .arg("scripts/generate.js")
        .stdin(File::open(descriptors)?))?;
    run(node().args(["scripts/bundle.js", "dist"]))?;
    let files = fs::read_dir(copy.join("dist"))?.map(|entry| Ok(entry?.path()));
    let mut files = files.collect::<io::Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}

#[cfg(unix)]
fn link_folder(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// A junction, since a symbolic link takes a privilege.
#[cfg(windows)]
fn link_folder(target: &Path, link: &Path) -> io::Result<()> {
    run(Command::new("cmd")
        .args(["/C", "mklink", "/J"])
        .args([link, target]))
    .map(drop)
}

/// Installs the packages once for each lock file. They go beside `out` and not in it, because cargo
/// gives this script another folder whenever a dependency or a feature changes.
fn packages(out: &Path) -> io::Result<PathBuf> {
    let mut lock = DefaultHasher::new();
    fs::read("workbench/package-lock.json")?.hash(&mut lock);
    let builds = out.ancestors().nth(2).filter(|it| it.ends_with("build"));
    let name = format!("tangere-workbench-{:016x}", lock.finish());
    let installed = builds.unwrap_or(out).join(name);
    if !installed.exists() {
        let staged = out.join(format!("installing-{}", process::id()));
        fs::create_dir_all(&staged)?;
        for name in MANIFESTS {
            fs::copy(Path::new("workbench").join(name), staged.join(name))?;
        }
        let flags = "ci --omit=dev --ignore-scripts --no-audit --no-fund --prefer-offline \
                     --loglevel=error --fetch-retries=0 --fetch-timeout=30000";
        let offline = env::var("CARGO_NET_OFFLINE").is_ok_and(|it| it == "true");
        let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
        npm.args(flags.split(' '))
            .args(offline.then_some("--offline"));
        let done = run(npm.current_dir(&staged)).and_then(|_| fs::rename(&staged, &installed));
        if done.is_err() {
            fs::remove_dir_all(&staged)?;
        }
        // Another build may have got there first.
        if !installed.exists() {
            done?;
        }
    }
    Ok(installed.join("node_modules"))
}

/// Leaves out what is generated, or each check of the page would rebuild the server.
fn copy_and_watch(from: &Path, to: &Path) -> io::Result<()> {
    if from.ends_with("src/generated") {
        return Ok(());
    }
    if !from.is_dir() {
        println!("cargo::rerun-if-changed={}", from.display());
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy_and_watch(&from.join(&name), &to.join(&name))
    })
}

/// Gives the standard output. A failure's whole story goes to cargo's log of this script.
fn run(command: &mut Command) -> io::Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::other(format!("`{program}` was not found")),
        _ => io::Error::other(format!("`{program}` did not start: {error}")),
    })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let story = String::from_utf8_lossy(&output.stderr);
    eprintln!("{story}");
    let first = story.lines().next().unwrap_or_default();
    Err(io::Error::other(format!("`{program}` failed: {first}")))
}
