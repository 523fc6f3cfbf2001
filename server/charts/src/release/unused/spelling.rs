//! Finds the key that was probably meant by one that the chart does not know.

use serde_json::Value as Json;

use crate::chart::Chart;
use crate::release::value_paths::{self, Keys};

/// A sibling that is spelled almost alike, or else the one other place where the chart has this key.
pub fn meant(chart: &Chart, keys: &[String]) -> Option<Keys> {
    let (key, parents) = keys.split_last()?;
    let nested: Keys = parents.iter().cloned().chain(key.split('.').map(str::to_owned)).collect();
    if value_paths::at(&chart.defaults, &nested).is_some() {
        return Some(nested);
    }
    let shares_stem = |sibling: &&str| {
        let shared = key.bytes().zip(sibling.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
        shared >= 5 && shared + 1 >= key.len().min(sibling.len())
    };
    match near_miss(chart, keys).or_else(|| siblings(chart, parents).into_iter().find(shares_stem)) {
        Some(sibling) => Some(parents.iter().cloned().chain([sibling.to_owned()]).collect()),
        None => elsewhere(chart, keys),
    }
}

pub fn near_miss<'a>(chart: &'a Chart, keys: &[String]) -> Option<&'a str> {
    let (key, parents) = keys.split_last()?;
    let distance = |sibling: &&str| strsim::damerau_levenshtein(&key.to_lowercase(), &sibling.to_lowercase());
    siblings(chart, parents).into_iter().min_by_key(distance).filter(|it| distance(it) <= (key.len() / 4).clamp(1, 2))
}

fn siblings<'a>(chart: &'a Chart, parents: &[String]) -> Vec<&'a str> {
    let defaults = value_paths::at(&chart.defaults, parents).and_then(Json::as_object).into_iter().flatten();
    let subcharts = chart.keyed_subcharts().into_iter().filter(|_| parents.is_empty()).map(|(key, _)| key);
    defaults.map(|(key, _)| key.as_str()).chain(subcharts).collect()
}

/// Of the defaults that end in the same key, the one that shares the most keys. `None` if several share as many.
fn elsewhere(chart: &Chart, keys: &[String]) -> Option<Keys> {
    let key = keys.last()?;
    let up_to_key = |path: Keys| Some(path[..=path.iter().position(|own| own == key)?].to_vec());
    let mut places: Vec<Keys> =
        value_paths::changed(None, Some(&chart.defaults)).into_iter().filter_map(up_to_key).collect();
    places.dedup();
    let shared = |place: &Keys| place.iter().filter(|own| keys.contains(own)).count();
    let most = places.iter().map(shared).max()?;
    places.retain(|place| shared(place) == most);
    places.pop().filter(|_| places.is_empty())
}
