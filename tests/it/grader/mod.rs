//! The built-in grader.

mod assistants;
mod audit;
pub mod commands;
mod conduct;
mod figures;
mod golden;
mod large;
mod matrix;
mod outside;
mod repeats;
mod rules;
mod second_rules;
