//! A scene, for Python.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::values::refused;

#[pyclass(frozen, module = "tangere.simulation")]
pub(crate) struct Scene(pub(crate) Arc<tangere::Scene>);

#[pymethods]
impl Scene {
    #[staticmethod]
    fn load(python: Python, path: PathBuf) -> PyResult<Self> {
        Ok(Self(
            python
                .detach(|| tangere::Scene::load(path))
                .map_err(refused)?
                .into(),
        ))
    }

    #[staticmethod]
    #[pyo3(signature = (text, path = "scene.toml".into()))]
    fn parse(python: Python, text: &str, path: PathBuf) -> PyResult<Self> {
        Ok(Self(
            python
                .detach(|| tangere::Scene::parse(text, path))
                .map_err(refused)?
                .into(),
        ))
    }

    /// By way of text, so that there is one reader of scenes, and one set of checks.
    #[staticmethod]
    #[pyo3(signature = (**keys))]
    fn build(python: Python, keys: Option<Bound<PyDict>>) -> PyResult<Self> {
        let keys = keys.unwrap_or_else(|| PyDict::new(python));
        keys.set_item("version", 1)?;
        let json = python
            .import("tangere.simulation._json")?
            .call_method1("dumps", (keys,))?;
        let tables: toml::Table =
            serde_json::from_str(&json.extract::<String>()?).map_err(refused)?;
        Self::parse(python, &tables.to_string(), "the scene".into())
    }

    #[staticmethod]
    fn built_in() -> Self {
        Self(tangere::Scene::built_in().into())
    }

    #[getter]
    fn bodies(&self) -> Vec<&str> {
        self.0.bodies().iter().map(|it| it.name.as_str()).collect()
    }

    #[getter]
    fn tools(&self) -> Vec<&str> {
        self.0.tools().iter().map(|it| it.name.as_str()).collect()
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }
}
