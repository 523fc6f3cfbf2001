//! The dashboard, as people use it: in headless Chromium, and over plain HTTP where no browser is needed.

mod access;
mod appearance;
mod arrival;
mod history;
mod paging;
mod pushes;
mod reviewing;
mod settings;
mod support;
