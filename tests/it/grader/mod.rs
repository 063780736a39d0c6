//! The built-in grader.

mod assistants;
mod audit;
pub mod commands;
mod golden;
mod large;
mod matrix;
mod outside;
mod repeats;
mod rules;
mod second_rules;
