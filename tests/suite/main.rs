//! What Tangere promises its users, one module for each promise.

mod harness;

mod access;
mod arranging;
mod assemblies;
mod benchmarking;
mod body_order;
mod bridges;
mod browsers;
mod clients;
mod crossed_parts;
mod example_scenes;
mod fits;
mod fixtures;
mod grabs;
mod live_edits;
mod live_geometry;
mod mechanisms;
mod memory;
mod mesh_files;
mod mesh_reports;
mod offline_runs;
mod recordings;
mod relaying;
mod relief;
mod robots;
mod scene_choices;
mod scene_files;
mod serving;
mod stored;
mod structure;
mod studies;
mod tissue;
mod watching;
mod wire;
