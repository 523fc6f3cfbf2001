//! Imports go one way: down the layers that `docs/architecture.md` lists for each crate.

use std::fs;

use regex::Regex;

use crate::recorded::{files_in, in_project};

const CRATES: [&str; 5] =
    ["server/engine/src", "server/charts/src", "server/cluster/src", "server/service/src", "server/cli/src"];

/// A source file without its tests, which may import anything.
struct Module {
    /// From the crate's root, as in `["rules", "loss", "data_loss"]`.
    path: Vec<String>,
    code: String,
}

#[test]
fn no_import_goes_up_a_layer() {
    let mut faults = Vec::new();
    for source in CRATES {
        let layers = layers_of(source);
        let layer_of = |name: &str| layers.iter().position(|layer| layer.iter().any(|own| own == name));
        for module in modules_of(source) {
            let own = &module.path[0];
            let own_layer = layer_of(own).unwrap_or_else(|| panic!("list `{own}` in docs/architecture.md"));
            for imported in top_level_imports(&module).into_iter().filter(|imported| imported != own) {
                if layer_of(&imported).is_none_or(|layer| layer <= own_layer) {
                    faults.push(format!("{source}: {} imports {imported}", module.path.join("::")));
                }
            }
        }
    }
    assert!(faults.is_empty(), "a module may import only from the rows below its own: {faults:#?}");
}

#[test]
fn every_listed_layer_exists() {
    for source in CRATES {
        let modules = modules_of(source);
        for name in layers_of(source).concat() {
            assert!(modules.iter().any(|module| module.path[0] == name), "{source} has no `{name}`");
        }
    }
}

#[test]
fn every_module_says_what_it_is_for() {
    for source in CRATES {
        let silent = modules_of(source).into_iter().filter(|module| !module.code.starts_with("//! "));
        let silent: Vec<String> = silent.map(|module| module.path.join("::")).collect();
        assert!(silent.is_empty(), "open these modules of {source} with a `//!` sentence: {silent:#?}");
    }
}

#[test]
fn imports_are_found_in_every_spelling() {
    let code =
        "use crate::{a::{X, y}, b};\nuse super::super::c::Z;\nuse super::own;\nfn f() { crate::d::g() } // crate::e";
    let module = Module { path: vec!["top".into(), "inner".into()], code: code.into() };
    assert_eq!(top_level_imports(&module), ["a", "b", "c", "d"]);
}

/// The names in the first column of the table under the heading that names the folder, from the top layer down.
fn layers_of(source: &str) -> Vec<Vec<String>> {
    let page = fs::read_to_string(in_project("docs/architecture.md")).unwrap();
    let section = page.lines().skip_while(|line| !(line.starts_with('#') && line.contains(source)));
    let rows = section.skip_while(|line| !line.starts_with("| `")).take_while(|line| line.starts_with("| `"));
    let names = |row: &str| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2).map(String::from).collect();
    rows.map(names).collect()
}

fn modules_of(source: &str) -> Vec<Module> {
    let root = in_project(source);
    let rust_files = files_in(source).into_iter().filter(|file| file.extension().is_some_and(|it| it == "rs"));
    let modules = rust_files.map(|file| {
        let relative = file.strip_prefix(&root).unwrap().with_extension("");
        let path = relative.iter().map(|part| part.to_string_lossy().into_owned()).filter(|part| part != "mod");
        let code = fs::read_to_string(&file).unwrap().split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        Module { path: path.collect(), code }
    });
    let is_root = |module: &Module| module.path == ["lib"] || module.path == ["main"];
    modules.filter(|module| !is_root(module) && !module.path.iter().any(|part| part == "tests")).collect()
}

/// What the module names directly below the crate's root.
fn top_level_imports(module: &Module) -> Vec<String> {
    let code = Regex::new(r"//.*|#\[cfg\(test\)\](?s:.*?)\n}\n").unwrap().replace_all(&module.code, "");
    let to_root = format!(r"(?:^|[^:[:word:]])(?:crate::|{})", "super::".repeat(module.path.len()));
    let (tokens, mut names) = (Regex::new(r"[[:word:]]+|[{},;]").unwrap(), Vec::new());
    for start in Regex::new(&to_root).unwrap().find_iter(&code) {
        let (mut depth, mut expects_name) = (0, true);
        for token in tokens.find_iter(&code[start.end()..]) {
            match token.as_str() {
                "{" => depth += 1,
                "}" => depth -= 1,
                "," => expects_name = depth == 1,
                name if std::mem::take(&mut expects_name) => names.push(name.to_owned()),
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    names
}
