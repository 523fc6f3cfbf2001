//! The syntax of Helm's `--set`, to which the provider hands each `name=value`.

use crate::value::Value;

/// Helm's own limits on the dots in a name, and on an index.
const DEEPEST: usize = 30;
const HIGHEST_INDEX: usize = 65_536;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    Auto,
    String,
}

pub enum Place {
    Key(String),
    Index(usize),
}

pub struct Assignment {
    pub places: Vec<Place>,
    pub value: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Helm reads what follows a comma, or a list, as another name.
    NameWithoutValue,
    UnclosedList,
    BadIndex,
    TooDeep,
}

pub fn parse(line: &str, typing: Typing) -> Result<Vec<Assignment>, Fault> {
    let (mut reader, mut assignments) = (Reader { rest: line, typing }, Vec::new());
    while let Some(places) = reader.name()? {
        assignments.push(Assignment { places, value: reader.value()? });
    }
    Ok(assignments)
}

/// The places of a name, if it is one.
pub fn places(name: &str) -> Option<Vec<Place>> {
    Reader { rest: &format!("{name}="), typing: Typing::Auto }.name().ok()?
}

struct Reader<'a> {
    rest: &'a str,
    typing: Typing,
}

impl Reader<'_> {
    /// The text up to the first of these characters without a backslash before it, and that character.
    fn until(&mut self, stops: &str) -> (String, Option<char>) {
        let (mut characters, mut text) = (self.rest.chars(), String::new());
        let stop = loop {
            match characters.next() {
                Some('\\') => text.extend(characters.next()),
                Some(character) if !stops.contains(character) => text.push(character),
                stop => break stop,
            }
        };
        self.rest = characters.as_str();
        (text, stop)
    }

    fn skip(&mut self, character: char) -> bool {
        self.rest.strip_prefix(character).map(|rest| self.rest = rest).is_some()
    }

    /// `None` at the end of the line.
    fn name(&mut self) -> Result<Option<Vec<Place>>, Fault> {
        let (mut places, mut dots) = (Vec::new(), 0);
        loop {
            let (key, mut stop) = self.until("=[,.");
            match stop {
                None if key.is_empty() => return Ok(None),
                None | Some(',') => return Err(Fault::NameWithoutValue),
                Some('.') if dots == DEEPEST => return Err(Fault::TooDeep),
                Some('.') => dots += 1,
                Some(_) => {}
            }
            places.push(Place::Key(key));
            while stop == Some('[') {
                places.push(Place::Index(self.index()?));
                let (stray, next) = self.until("[.=");
                stop = stray.is_empty().then_some(next).ok_or(Fault::BadIndex)?;
            }
            match stop {
                Some('=') => return Ok(Some(places)),
                None => return Ok(None),
                Some(_) => {}
            }
        }
    }

    fn index(&mut self) -> Result<usize, Fault> {
        let (digits, stop) = self.until("]");
        digits.parse().ok().filter(|index| stop.is_some() && *index <= HIGHEST_INDEX).ok_or(Fault::BadIndex)
    }

    fn value(&mut self) -> Result<Value, Fault> {
        if !self.skip('{') {
            return Ok(scalar(&self.until(",").0, self.typing));
        }
        let mut items = Vec::new();
        loop {
            let (item, stop) = self.until(",}");
            items.push(scalar(&item, self.typing));
            if stop.ok_or(Fault::UnclosedList)? == '}' {
                self.skip(',');
                return Ok(Value::List(items));
            }
        }
    }
}

fn scalar(text: &str, typing: Typing) -> Value {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    match text.parse::<i64>() {
        _ if typing != Typing::Auto => text.into(),
        Ok(number) if text == "0" || !text.starts_with('0') => number.into(),
        _ if is("true") || is("false") => is("true").into(),
        _ if is("null") => Value::Null,
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::{Fault, Typing, parse};

    #[test]
    fn each_fault_has_a_near_miss_that_passes() {
        let deep = |dots| format!("{}a=1", "a.".repeat(dots));
        let cases = [
            ("a=x,y", Fault::NameWithoutValue, r"a=x\,y"),
            ("a=x,,", Fault::NameWithoutValue, "a=x,"),
            ("a=10.0.0.0/8,172.16.0.0/12", Fault::NameWithoutValue, "a={10.0.0.0/8,172.16.0.0/12}"),
            (r#"a={"b":{"c":1}}"#, Fault::NameWithoutValue, r#"a={"b":1}"#),
            ("a={x", Fault::UnclosedList, "a=x{"),
            ("a[b]=1", Fault::BadIndex, r"a\[b]=1"),
            ("a[-1]=1", Fault::BadIndex, "a[1]=1"),
            ("a[0]b=1", Fault::BadIndex, "a[0].b=1"),
            ("a[65537]=1", Fault::BadIndex, "a[65536]=1"),
            (&deep(31), Fault::TooDeep, &deep(30)),
        ];
        for (refused, fault, taken) in cases {
            assert_eq!(parse(refused, Typing::Auto).err(), Some(fault), "{refused}");
            assert_eq!(parse(taken, Typing::Auto).map(|all| all.len()), Ok(1), "{taken}");
        }
    }
}
