//! Comparisons and histories, and results as people read them: on a terminal, as pages, in
//! Markdown and in CSV. Text from evidence stays text in every form.
//!
//! This crate is part of `counterfoil`, and has no stable interface of its own.

pub mod bar;
pub mod chance;
pub mod compare;
pub mod csv;
pub mod disclosure;
pub mod history;
pub mod html;
pub mod order;
pub mod right_answer;
mod scored;
pub mod sheet;
pub mod site;
pub mod story;
pub mod table;
pub mod terminal;
mod unpaired;
mod word_diff;
pub mod words;
