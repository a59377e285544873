//! Bindings for regomi.images.

use pyo3::prelude::*;

use super::columns::{ColumnArg, Unranked, size};
use super::convert::Runner;
use crate::register::{self, Affine, Linear, Pixels, Point, Registration, Request, Transform};
use crate::runtime::error::{Error, Result};

/// A matrix, row by row.
type Rows = Vec<Vec<f64>>;

/// `regomi.images._solve.Problem`. Each pair is the fixed image's, then the moving one's.
#[derive(FromPyObject)]
struct Problem<'py> {
    images: [ColumnArg<'py>; 2],
    shapes: [Vec<usize>; 2],
    axes: [Rows; 2],
    start: Rows,
    transform: String,
    seed: u64,
}

#[pyclass(frozen, get_all, module = "regomi._core")]
struct Alignment {
    /// The homogeneous matrix from the fixed image's places to the moving one's.
    pose: Rows,
    information: f64,
    reliable: bool,
}

#[pyfunction]
#[pyo3(name = "register")]
fn register_any(py: Python<'_>, problem: Problem, runner: Runner) -> PyResult<Alignment> {
    match problem.shapes[0].len() {
        2 => solve(py, problem, runner, register::register_images),
        _ => solve(py, problem, runner, register::register_volumes),
    }
}

fn solve<const D: usize>(
    py: Python<'_>,
    Problem { images, shapes, axes, start, transform, seed }: Problem,
    runner: Runner,
    register: fn(Request<D>) -> Result<Registration<D>>,
) -> PyResult<Alignment> {
    let transform = match transform.as_str() {
        "translation" => Transform::Translation,
        "rigid" => Transform::Rigid,
        "similarity" => Transform::Similarity,
        "affine" => Transform::Affine,
        _ => return Err(Error::Invalid(format!("unknown transform {transform:?}")).into()),
    };
    let need = size(&images).registration();
    let images = Unranked::copy(&images)?;
    let Registration { pose, information, reliable } = runner.run(py, need, move || {
        let images = images.rank(false);
        let linear = |rows: &Rows| Linear::from_fn(|row, column| rows[row][column]);
        let [fixed, moving] = [0, 1].map(|at| Pixels {
            values: &images[at],
            shape: std::array::from_fn(|axis| shapes[at][axis]),
            axes: linear(&axes[at]),
        });
        let start = Affine { linear: linear(&start), shift: Point::from_fn(|at, _| start[at][D]) };
        register(Request { fixed, moving, transform, start, seed })
    })?;
    let row = |at: usize| pose.linear.row(at).iter().copied().chain([pose.shift[at]]).collect();
    let last = (0..=D).map(|at| f64::from(at == D)).collect();
    Ok(Alignment { pose: (0..D).map(row).chain([last]).collect(), information, reliable })
}

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Alignment>()?;
    module.add_function(wrap_pyfunction!(register_any, module)?)
}
