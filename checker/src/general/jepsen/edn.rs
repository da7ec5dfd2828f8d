//! EDN, and what Clojure prints beyond it: records, `#object[...]`, patterns and ratios.

use super::{Entry, Fault, MAX_DEPTH, Sink};
use crate::general::Datum;

/// Hands over each map, whether the maps stand alone or in a vector or list.
pub(super) fn entries(text: &str, sink: Sink) -> Result<(), Fault> {
    let mut parser = Parser::new(text);
    while let Some(first) = parser.peek(0)? {
        let close = match first {
            b'[' => b']',
            b'(' => b')',
            _ => {
                let start = parser.at;
                let entry = parser.entry().map_err(|fault| fault.in_entry_at(start))?;
                sink(entry)?;
                continue;
            }
        };
        let open = parser.enter();
        while parser.goes_on(open, close, 0)? {
            sink(parser.entry()?)?;
        }
    }
    Ok(())
}

pub(super) struct Parser<'a> {
    text: &'a str,
    pub at: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Parser { text, at: 0 }
    }

    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Steps over an opening bracket or quote, and returns where it was.
    fn enter(&mut self) -> usize {
        self.at += 1;
        self.at - 1
    }

    /// The next byte that is no space, comma, comment or discarded value.
    pub fn peek(&mut self, depth: usize) -> Result<Option<u8>, Fault> {
        loop {
            match self.byte() {
                Some(b' ' | b',' | b'\t'..=b'\r') => self.at += 1,
                Some(b';') => self.at += self.rest().find('\n').unwrap_or(self.rest().len()),
                Some(b'#') if self.rest().starts_with("#_") => {
                    self.at += 2;
                    self.value(depth + 1)?;
                }
                other => return Ok(other),
            }
        }
    }

    /// False once it has passed `close`.
    fn goes_on(&mut self, open: usize, close: u8, depth: usize) -> Result<bool, Fault> {
        let next = self.peek(depth)?.ok_or_else(|| self.unclosed(open))?;
        self.at += usize::from(next == close);
        Ok(next != close)
    }

    fn unclosed(&self, open: usize) -> Fault {
        Fault::ends_early(open, format!("this {} is never closed", &self.text[open..=open]))
    }

    fn token(&mut self) -> &'a str {
        let ends = |byte| {
            matches!(
                byte,
                b' ' | b',' | b'\t'..=b'\r' | b';' | b'"' | b'(' | b')' | b'[' | b']' | b'{' | b'}'
            )
        };
        let rest = self.rest();
        let len = rest.bytes().position(ends).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    fn entry(&mut self) -> Result<Entry, Fault> {
        let start = self.at;
        if self.byte() == Some(b'#') {
            self.token(); // Jepsen's operations are records.
        }
        if self.peek(0)? != Some(b'{') {
            self.at = start;
            let found = self.value(0)?.brief();
            return Err(Fault::new(start, format!("expected an operation's map, not {found}")));
        }
        let (open, mut entry) = (self.enter(), Entry::default());
        while self.goes_on(open, b'}', 0)? {
            let name = if self.byte() == Some(b':') {
                &self.token()[1..]
            } else {
                &self.value(1)?.name().map(String::from).unwrap_or_default()
            };
            if self.peek(0)? == Some(b'}') {
                return Err(Fault::new(open, "this map has a key without a value"));
            }
            let value = self.value(1)?;
            entry.set(name, value).map_err(|cause| Fault::new(open, cause))?;
        }
        entry.span = start..self.at;
        Ok(entry)
    }

    pub fn value(&mut self, depth: usize) -> Result<Datum, Fault> {
        if depth > MAX_DEPTH {
            return Err(Fault::new(self.at, format!("values nest more than {MAX_DEPTH} deep")));
        }
        let first = self.peek(depth)?;
        let start = self.at;
        Ok(match first {
            None => return Err(Fault::ends_early(start, "a value is missing at the end")),
            Some(b'[') => Datum::List(self.items(b']', depth)?.into()),
            Some(b'(') => Datum::List(self.items(b')', depth)?.into()),
            Some(b'{') => {
                let items = self.items(b'}', depth)?;
                if items.len() % 2 == 1 {
                    return Err(Fault::new(start, "this map has a key without a value"));
                }
                let mut items = items.into_iter();
                Datum::map(std::iter::from_fn(|| items.next().zip(items.next())).collect())
            }
            Some(close @ (b']' | b')' | b'}')) => {
                return Err(Fault::new(start, format!("this {} closes nothing", close as char)));
            }
            Some(b'"') => Datum::Text(self.string(false)?.into()),
            Some(b'#') => self.dispatch(depth)?,
            Some(b'\\') => {
                self.at += 1;
                self.at += self.rest().chars().next().map_or(0, char::len_utf8);
                self.token();
                Datum::Symbol(self.text[start..self.at].into())
            }
            Some(_) => atom(self.token()),
        })
    }

    fn items(&mut self, close: u8, depth: usize) -> Result<Vec<Datum>, Fault> {
        let (open, mut items) = (self.enter(), Vec::new());
        while self.goes_on(open, close, depth)? {
            items.push(self.value(depth + 1)?);
        }
        Ok(items)
    }

    fn dispatch(&mut self, depth: usize) -> Result<Datum, Fault> {
        let start = self.enter();
        let tagged = |tag: &str, value| Datum::Tagged(Box::new((tag.into(), value)));
        Ok(match self.byte() {
            Some(b'{') => {
                let mut items = self.items(b'}', depth)?;
                items.sort();
                items.dedup();
                Datum::Set(items.into())
            }
            Some(b'"') => tagged("pattern", Datum::Text(self.string(true)?.into())),
            Some(b'#' | b'\'') => {
                self.token();
                Datum::Symbol(self.text[start..self.at].into())
            }
            // Before Clojure 1.7, an object printed as #<Class text>.
            Some(b'<') => {
                let mut open = 0;
                let len = self.rest().bytes().position(|byte| {
                    open += i32::from(byte == b'<') - i32::from(byte == b'>');
                    open == 0
                });
                self.at += len.ok_or_else(|| self.unclosed(start + 1))? + 1;
                Datum::Symbol(self.text[start..self.at].into())
            }
            _ => match self.token() {
                "" => return Err(Fault::new(start, "a # needs a tag; comments start with ;")),
                tag => tagged(tag, self.value(depth + 1)?),
            },
        })
    }

    fn string(&mut self, is_pattern: bool) -> Result<String, Fault> {
        let (open, mut string) = (self.enter(), String::new());
        loop {
            let rest = self.rest();
            let len = memchr::memchr2(b'"', b'\\', rest.as_bytes());
            let len = len.ok_or_else(|| self.unclosed(open))?;
            string.push_str(&rest[..len]);
            self.at += len + 1;
            if rest.as_bytes()[len] == b'"' {
                return Ok(string);
            }
            let escaped = self.rest().chars().next().ok_or_else(|| self.unclosed(open))?;
            self.at += escaped.len_utf8();
            match escaped {
                _ if is_pattern => string.extend(['\\', escaped]),
                'n' => string.push('\n'),
                't' => string.push('\t'),
                'r' => string.push('\r'),
                'b' => string.push('\u{8}'),
                'f' => string.push('\u{c}'),
                '"' | '\\' | '/' => string.push(escaped),
                'u' => string.push(self.code_point()?),
                _ => {
                    let cause = format!("\\{} is no escape", escaped.escape_debug());
                    return Err(Fault::new(self.at, cause));
                }
            }
        }
    }

    /// After `\u`: one UTF-16 unit, or a surrogate pair.
    fn code_point(&mut self) -> Result<char, Fault> {
        let unit = |text: &str| u16::from_str_radix(text.get(..4)?, 16).ok();
        let second = self.rest().get(4..).and_then(|rest| unit(rest.strip_prefix("\\u")?));
        let decoded = unit(self.rest())
            .and_then(|first| char::decode_utf16([first].into_iter().chain(second)).next()?.ok())
            .ok_or_else(|| Fault::new(self.at, "this \\u escape names no character"))?;
        self.at += 6 * decoded.len_utf16() - 2;
        Ok(decoded)
    }
}

fn atom(token: &str) -> Datum {
    match token.as_bytes() {
        b"nil" => Datum::Nil,
        b"true" => Datum::Bool(true),
        b"false" => Datum::Bool(false),
        [b':', ..] => Datum::Keyword(token[1..].into()),
        [b'0'..=b'9', ..] | [b'+' | b'-', b'0'..=b'9', ..] => number(token),
        _ => Datum::Symbol(token.into()),
    }
}

/// Whole numbers of any size stay exact, and so do decimals and ratios.
pub(super) fn number(token: &str) -> Datum {
    let whole = token.strip_suffix('N').unwrap_or(token).trim_start_matches('+');
    if let Ok(small) = whole.parse() {
        Datum::Int(small)
    } else if token.contains(['.', 'e', 'E'])
        && let Ok(float) = token.parse()
    {
        Datum::float(float)
    } else {
        Datum::Number(whole.into())
    }
}
