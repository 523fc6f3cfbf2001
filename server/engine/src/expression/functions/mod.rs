//! The functions that a policy can call in Kubernetes 1.34, one file for each library.

mod conversions;
mod formats;
mod lists;
mod network;
mod operators;
mod ordered;
mod strings;
mod time;

pub use formats::{FORMAT, is_format};
pub use lists::sorted;

use super::datum::{Datum, Outcome, Stop};
use super::meter::Meter;

/// `size(a)` is global, and `a.size()` is a method.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Global,
    Method,
}

type Body = for<'a> fn(&[Datum<'a>], &Meter) -> Outcome<'a>;

pub struct Function {
    pub name: &'static str,
    style: Style,
    /// A method's target counts as its first argument.
    arguments: usize,
    /// Its time does not depend on the size of its arguments, or it charges the meter itself.
    is_flat: bool,
    body: Body,
}

const fn global(name: &'static str, arguments: usize, body: Body) -> Function {
    Function { name, style: Style::Global, arguments, is_flat: false, body }
}

const fn method(name: &'static str, arguments: usize, body: Body) -> Function {
    Function { style: Style::Method, ..global(name, arguments, body) }
}

/// `body!([Text(text)] => Bool(text.is_empty()))` is a [`Body`] that has no overload for any other arguments.
macro_rules! body {
    ($($arguments:pat $(if $guard:expr)? => $result:expr),+ $(,)?) => {
        $crate::expression::functions::body!(_meter; $($arguments $(if $guard)? => $result),+)
    };
    ($meter:ident; $($arguments:pat $(if $guard:expr)? => $result:expr),+ $(,)?) => {
        |arguments, $meter| match arguments {
            $($arguments $(if $guard)? => Ok($result),)+
            _ => Err($crate::expression::datum::NO_OVERLOAD),
        }
    };
}
use body;

/// The methods of `authorizer`, which is always unknown.
const OF_AUTHORIZER: [&str; 14] = [
    "allowed",
    "check",
    "error",
    "errored",
    "fieldSelector",
    "group",
    "labelSelector",
    "name",
    "namespace",
    "path",
    "reason",
    "resource",
    "serviceAccount",
    "subresource",
];
static UNKNOWN: Function = method("", 0, |_, _| Err(Stop::Unknown));

/// Several libraries can have a function of one name, each for its own types.
pub fn find(name: &str, style: Style, arguments: usize) -> Vec<&'static Function> {
    let libraries = [
        operators::ALL,
        conversions::ALL,
        strings::ALL,
        lists::ALL,
        ordered::ALL,
        network::ALL,
        formats::ALL,
        time::ALL,
    ];
    let found =
        libraries.into_iter().flatten().filter(|it| (it.name, it.style, it.arguments) == (name, style, arguments));
    let is_of_authorizer =
        style == Style::Method && OF_AUTHORIZER.contains(&name) && arguments <= Function::MAX_ARGUMENTS;
    found.chain(is_of_authorizer.then_some(&UNKNOWN)).collect()
}

impl Function {
    pub const MAX_ARGUMENTS: usize = 4;

    const fn flat(self) -> Self {
        Function { is_flat: true, ..self }
    }

    pub fn call<'a>(&self, arguments: &[Datum<'a>], meter: &Meter) -> Outcome<'a> {
        if self.is_flat {
            return (self.body)(arguments, meter);
        }
        meter.charge(arguments.iter().map(Datum::weight).sum())?;
        let result = (self.body)(arguments, meter)?;
        meter.charge(result.weight()).map(|()| result)
    }
}
