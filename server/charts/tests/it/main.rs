//! Reviews plans with their charts rendered, as `kubeplan review --render` does: with the real `helm` and `git`, and with
//! repositories and registries on loopback.

mod capabilities;
mod causes;
mod failures;
mod lifecycle;
mod limits;
mod local_charts;
mod neighbours;
mod post_render;
mod registries;
mod repositories;
mod secrets;
mod support;
mod unpredictable;
mod unused_values;
mod values;
