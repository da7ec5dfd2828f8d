//! The fast parser must never read a line differently from the general one.

use itertools::iproduct;

use super::batch::Batch;
use super::event::{Event, Id, Payload, Text};
use super::{fast, general};

const LINES: &[&str] = &[
    r#"{"type":"invoke","id":12,"op":"write","block":8,"value":"a","flags":["fua","preflush"]}"#,
    r#"{"type": "invoke", "id": "w1", "op": "write", "block": 90, "values": ["b", 17], "time": 5}"#,
    r#"{"id":"7","op":"read","count":3,"block":1844674407370955161,"type":"invoke"}"#,
    r#"{"type":"invoke","id":0,"op":"discard","block":0,"count":20,"flags":[],"note":"x y"}"#,
    r#"{"type":"invoke","id":3,"op":"flush","flags":["fua"]}"#,
    r#"{"type":"ok","id":1,"value":"0123456789abcdef0123"}"#,
    r#"{"type":"ok","id":1,"values":[0,"c"]}"#,
    r#"{"type":"fail","id":1}"#,
    r#"{"type":"crash","time":100}"#,
];

/// An event with its strings spelled out, since the two parsers keep them in different places.
fn spelled_out(event: Event, batch: &Batch) -> String {
    let text = |text: Text| format!("{:?}#{}", batch.bytes(text), text.hash);
    let name = |id| match id {
        Id::Number(number) => number.to_string(),
        Id::Name(name) => text(name),
    };
    let data = |payload| match payload {
        Payload::Absent => String::new(),
        Payload::Same(value) => text(value),
        Payload::Each { start, len } => {
            let list = &batch.strings.lists[start as usize..][..len as usize];
            format!("{:?}", list.iter().map(|value| value.map(text)).collect::<Vec<_>>())
        }
    };
    match event {
        Event::Invoke { id, verb, flags, block, count, payload } => {
            format!("invoke {} {verb:?} {flags} {block} {count} {}", name(id), data(payload))
        }
        Event::Ok { id, payload } => format!("ok {} {}", name(id), data(payload)),
        Event::Fail { id } => format!("fail {}", name(id)),
        Event::Crash | Event::Header { .. } => format!("{event:?}"),
    }
}

/// Whether the fast parser took the line; if so, the general one must agree with it.
fn compare(line: &[u8]) -> bool {
    let hasher = foldhash::quality::RandomState::default();
    let (mut quick, mut careful) = (Batch::new(hasher.clone()), Batch::new(hasher));
    quick.text = [line, b"\n        "].concat();
    let Some((event, next)) = fast::parse(&quick.text, 0, &mut quick.strings) else { return false };
    let line = &quick.text[..next - 1];
    let expected =
        general::parse(line, &mut careful.strings).map(|e| e.map(|e| spelled_out(e, &careful)));
    assert_eq!(Ok(Some(spelled_out(event, &quick))), expected, "{}", line.escape_ascii());
    true
}

#[test]
fn ordinary_lines_take_the_fast_path() {
    for line in LINES {
        assert!(compare(line.as_bytes()), "{line}");
        assert!(compare(format!("{line}\r").as_bytes()), "{line}");
    }
}

#[test]
fn the_parsers_agree_after_any_change_of_one_byte() {
    let mut taken = 0;
    for line in LINES.iter().map(|line| line.as_bytes()) {
        for at in 0..line.len() {
            taken += usize::from(compare(&[&line[..at], &line[at + 1..]].concat()));
            for byte in 0..=u8::MAX {
                taken += usize::from(compare(&[&line[..at], &[byte], &line[at..]].concat()));
                taken += usize::from(compare(&[&line[..at], &[byte], &line[at + 1..]].concat()));
            }
        }
    }
    assert!(taken > 10_000, "only {taken} lines reached the comparison");
}

#[test]
fn the_parsers_agree_on_lines_spliced_from_two() {
    let joints =
        |line: &'static str| line.match_indices([',', '}']).map(move |(at, _)| line.split_at(at));
    let halves: Vec<_> = LINES.iter().copied().flat_map(joints).collect();
    let spliced = iproduct!(&halves, &halves).map(|((head, _), (_, tail))| format!("{head}{tail}"));
    let taken = spliced.filter(|line| compare(line.as_bytes())).count();
    assert!(taken > 300, "only {taken} lines reached the comparison");
}

#[test]
fn an_imported_history_gets_neither_a_verdict_nor_a_certificate() {
    use crate::{History, Options, Verdict, certificate, check_reader};
    let options = Options::default();
    for (mark, verdict) in [("{}", Verdict::Undecided), ("null", Verdict::Consistent)] {
        let text = format!("{{\"durcut\":1,\"imported\":{mark}}}\n{}\n", LINES[0]);
        assert_eq!(check_reader(text.as_bytes(), &options).unwrap().verdict, verdict);
        let history = History::from_bytes(text.as_bytes()).unwrap();
        assert_eq!(certificate(&history, &options).is_ok(), verdict == Verdict::Consistent);
    }
}
