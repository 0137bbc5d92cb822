//! `tangere delay-study`: the stiffest stable wall at each delay, with and without a relay.

use rayon::prelude::*;

use super::{Failure, between, print};
use crate::server::delay_study::{Route, Study, Subject};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The round trips to try, in ms
    #[arg(long, value_name = "MS", value_delimiter = ',', value_parser = between(1.0, 1000.0))]
    #[arg(default_value = "1,2,5,10,20,50,100,200")]
    round_trips: Vec<f64>,

    /// What the hand presses on
    #[arg(long, value_delimiter = ',', default_value = "wall,door,arm")]
    subjects: Vec<Subject>,

    /// The arm's moving mass, in kg
    #[arg(long, value_name = "KG", default_value_t = 0.2, value_parser = between(0.01, 10.0))]
    mass: f64,

    /// The arm's own viscous friction, in N·s/m
    #[arg(long, value_name = "N·S/M", default_value_t = 2.0, value_parser = between(0.1, 20.0))]
    damping: f64,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let routes = |&subject| [Route::Direct, Route::Relayed].map(|route| (subject, route));
    let columns = Vec::from_iter(arguments.subjects.iter().flat_map(routes));
    let titles = columns.iter().map(|(subject, route)| match subject {
        Subject::Wall => format!(" {route:?}, N/m |"),
        _ => format!(" {subject:?}: {route:?}, N/m |"),
    });
    let (titles, rule) = (String::from_iter(titles), "---|".repeat(columns.len()));
    print(&format!("| Round trip, ms |{titles}\n|---|{rule}"))?;
    for &milliseconds in &arguments.round_trips {
        let cell = |&(subject, route)| {
            let study = Study {
                mass: arguments.mass,
                damping: arguments.damping,
                round_trip: milliseconds / 1e3,
                route,
                subject,
            };
            let highest = study.highest_stiffness().map_err(Failure::other)?;
            Ok(format!(" {highest:.0} |"))
        };
        let cells: Result<String, Failure> = columns.par_iter().map(cell).collect();
        print(&format!("| {milliseconds} |{}", cells?))?;
    }
    Ok(())
}
