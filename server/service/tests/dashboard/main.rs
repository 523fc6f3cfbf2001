//! The dashboard, as people use it: in headless Chromium, and over plain HTTP where no browser is needed.

mod access;
mod appearance;
mod arrival;
mod filters;
mod first_screen;
mod history;
mod marks;
mod paging;
mod place;
mod policies;
mod pushes;
mod reviewing;
mod setting_up;
mod settings;
mod signing_in;
mod support;
