use super::{Datum, Evaluation, Expression, Meter, Names, Seen, Stop};
use crate::value::yaml::{Dialect, parse};
use crate::value::{Secrecy, Value};

const NAMES: Names<'_> = Names { inputs: &["object", "oldObject", "request"], variables: &[] };

fn yaml(text: &str) -> Value {
    parse(text, Dialect::Yaml12).unwrap().remove(0)
}

fn answer(text: &str, object: &Value) -> &'static str {
    let Ok(expression) = Expression::compile(text, NAMES) else { return "invalid" };
    let request = yaml("{operation: CREATE, kind: {kind: ConfigMap}, resource: {resource: configmaps}}");
    match Evaluation::new(&[object, &Value::Null, &request], &[], &Meter::for_objects(1)).run(&expression) {
        Ok(Datum::Bool(true)) => "true",
        Ok(_) => "false",
        Err(Stop::Error(_)) => "error",
        Err(Stop::Unknown) => "unknown",
        Err(Stop::TooCostly) => "too costly",
    }
}

#[test]
fn each_probe_gets_the_api_servers_answer() {
    let object = yaml("data: {a: '1', b: x}");
    let probes = include_str!("probes.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(' '));
    let wrong: Vec<_> =
        probes.map(|(expected, text)| (expected, answer(text, &object), text)).filter(|it| it.0 != it.1).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Kubernetes 1.34 runs these in a stored policy, but does not yet accept them in a new one.
#[test]
fn the_newest_functions_of_lists_are_known() {
    let sorting =
        "[3, 1, 2].sort() == [1, 2, 3] && ['bb', 'a'].sortBy(s, s.size()) == ['a', 'bb'] && [1, 2].reverse() == [2, 1]";
    let cutting = "[1, 1, 2].distinct() == [1, 2] && [[1], [2]].flatten() == [1, 2] && [1, 2, 3].slice(1, 2) == [2]";
    let answers = [sorting, cutting, "[1].slice(0, 2) == [1]"].map(|text| answer(text, &Value::Null));
    assert_eq!(answers, ["true", "true", "error"]);
}

#[test]
fn an_unknown_or_hidden_value_matters_only_where_it_is_needed() {
    let mut hidden = Value::from("secret");
    hidden.mark(Secrecy::Marked);
    for value in [Value::Unknown, Value::ServerSet, hidden] {
        let mut object = yaml("{known: 1, list: [a]}");
        object.set("open", value.clone());
        object.set("list", Value::List(vec![value, "a".into()]));
        let cases = [
            ("object.open == 'secret'", "unknown"),
            ("object.open.size() > 3 || object.known == 1", "true"),
            ("object.open.size() > 3 && object.known == 2", "false"),
            ("object.open == '' || object.missing == ''", "unknown"),
            ("has(object.open) && object.?open.hasValue() && size(object.list) == 2", "true"),
            ("'a' in object.list && object.list.exists(it, it == 'a')", "true"),
            ("'b' in object.list", "unknown"),
            ("object.list.all(it, it == 'b')", "false"),
            ("object.list.all(it, it == 'a')", "unknown"),
            ("object.list.map(it, it + '!').size() == 2", "true"),
            ("object.list.filter(it, it == 'a').size() == 1", "unknown"),
            ("object.list == ['secret', 'b']", "false"),
            ("object.list == ['secret', 'a']", "unknown"),
            ("object.list.join().size() > 0", "unknown"),
            ("'%s'.format([object]) != ''", "unknown"),
            ("object.open == '' ? true : object.known == 1", "true"),
        ];
        cases.iter().for_each(|(text, expected)| assert_eq!(answer(text, &object), *expected, "{text}"));
    }
}

/// Whatever the unknown value turns out to be, a definite answer stays.
#[test]
fn a_definite_answer_holds_for_every_value_of_the_unknown() {
    fn draw(random: &mut fastrand::Rng, depth: u32) -> String {
        let leaves = [
            "object.x == 1",
            "object.x > 0",
            "object.y == 1",
            "object.x in [1, 2]",
            "[object.x, 2].exists(n, n == 2)",
            "true",
        ];
        let sort = if depth == 0 { 0 } else { random.usize(..6) };
        let leaf = leaves[random.usize(..leaves.len())];
        let mut part = || draw(random, depth - 1);
        match sort {
            0 => leaf.into(),
            1 => format!("!({})", part()),
            2 => format!("({} && {})", part(), part()),
            3 => format!("({} || {})", part(), part()),
            4 => format!("({} ? {} : {})", part(), part(), part()),
            _ => format!("[0, 1].all(n, n == object.x || {})", part()),
        }
    }
    let (mut random, mut definite) = (fastrand::Rng::with_seed(19), 0);
    for _ in 0..150 {
        let (text, mut object) = (draw(&mut random, 3), yaml("{y: 1}"));
        object.set("x", Value::Unknown);
        let open = answer(&text, &object);
        for x in (0..3).filter(|_| open != "unknown") {
            object.set("x", x.into());
            assert_eq!(answer(&text, &object), open, "{text} with {x}");
            definite += 1;
        }
    }
    assert!(definite > 100);
}

#[test]
fn work_and_depth_are_limited() {
    let costly = [
        "lists.range(200).all(a, lists.range(200).all(b, lists.range(200).all(c, true)))",
        "lists.range(9000000000).size() > 0",
        "[lists.range(5000).map(n, 'aaaaaaaaaa').join()].all(text, text.replace('a', text).size() > 0)",
    ];
    costly.iter().for_each(|text| assert_eq!(answer(text, &Value::Null), "too costly", "{text}"));
    for (open, close) in [("(", ")"), ("[", "][0]"), ("!dyn(", ")"), ("[1].all(a, ", ")")] {
        assert_eq!(answer(&format!("{}true{}", open.repeat(1500), close.repeat(1500)), &Value::Null), "invalid");
        assert_eq!(answer(&format!("{}true{}", open.repeat(20), close.repeat(20)), &Value::Null), "true");
    }
}

#[test]
fn an_explanation_names_the_fields_that_decide() {
    let object = yaml(
        "{kind: Pod, containers: [{name: a, image: ok}, {name: b, image: bad, limits: {}}, {name: c, image: bad}]}",
    );
    let explained = |text: &str| {
        let (expression, meter, inputs) = (Expression::compile(text, NAMES).unwrap(), Meter::for_objects(1), [&object]);
        let reads = Evaluation::new(&inputs, &[], &meter).explain(&expression, &object);
        let sign = |seen: &Seen| if *seen == Seen::Absent { "-" } else { "" };
        reads.iter().map(|read| format!("{}{}", sign(&read.seen), read.path)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(explained("object.containers.all(c, c.image == 'ok')"), "containers[b].image containers[c].image");
    assert_eq!(explained("object.kind == 'Pod' && object.containers.exists(c, c.image == 'z')"), "containers");
    assert_eq!(
        explained("object.containers.filter(c, has(c.limits)).all(c, has(c.limits.cpu))"),
        "containers[b].limits -containers[b].limits.cpu"
    );
}
