//! A parser for lines as programs write them: ASCII, no escapes, lower-case keywords, nothing
//! nested. It gives up on all else, errors too, and `general` then has the last word.

use super::batch::Strings;
use super::event::{Event, Fields, Id, Payload, Text, Type, canonical_number};
use crate::history::Verb;
use crate::op::flag;

/// The event on the line that starts at `at`, and where the next line starts.
#[inline(always)]
pub(super) fn parse(text: &[u8], at: usize, strings: &mut Strings) -> Option<(Event, usize)> {
    let mut line = Cursor { text, at };
    let mut fields = Fields::default();
    let mut seen = 0u8;
    line.eat(b"{").then_some(())?;
    loop {
        let field = line.field(&mut fields, strings)?;
        if seen & field != 0 {
            return None;
        }
        seen |= field;
        if !line.separator(b",") {
            break;
        }
    }
    (line.eat(b"}\n") || line.eat(b"}\r\n")).then_some(())?;
    Some((fields.event().ok()?, line.at))
}

struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn peek(&self, ahead: usize) -> Option<u8> {
        self.text.get(self.at + ahead).copied()
    }

    #[inline(always)]
    fn eat<const N: usize>(&mut self, literal: &[u8; N]) -> bool {
        let found = self.text.get(self.at..self.at + N).is_some_and(|next| next == literal);
        if found {
            self.at += N;
        }
        found
    }

    /// Eats `literal`, and the space that Python's `json.dumps` puts after it.
    #[inline(always)]
    fn separator<const N: usize>(&mut self, literal: &[u8; N]) -> bool {
        let found = self.eat(literal);
        if found {
            self.eat(b" ");
        }
        found
    }

    /// Parses one field, and returns a bit that stands for it, or 0 if it is ignored.
    #[inline(always)]
    fn field(&mut self, fields: &mut Fields, strings: &mut Strings) -> Option<u8> {
        let initial = self.peek(1)?;
        Some(match initial {
            b't' if self.separator(br#""type":"#) => {
                fields.kind = Some(self.kind()?);
                1
            }
            b'i' if self.separator(br#""id":"#) => {
                fields.id = Some(self.id(strings)?);
                2
            }
            b'o' if self.separator(br#""op":"#) => {
                fields.verb = Some(self.verb()?);
                4
            }
            b'b' if self.separator(br#""block":"#) => {
                fields.block = Some(self.number()?);
                8
            }
            b'c' if self.separator(br#""count":"#) => {
                fields.count = Some(self.number()?);
                16
            }
            b'f' if self.separator(br#""flags":"#) => {
                self.list(|item| item.flag().map(|flag| fields.flags |= flag))?;
                32
            }
            b'v' if self.separator(br#""value":"#) => {
                fields.payload = Payload::Same(self.value(strings)?);
                64
            }
            b'v' if self.separator(br#""values":"#) => {
                let start = strings.lists.len();
                self.list(|item| item.value(strings).map(|text| strings.lists.push(Some(text))))?;
                fields.payload = strings.list_since(start);
                64
            }
            _ => {
                self.ignored_field()?;
                0
            }
        })
    }

    fn ignored_field(&mut self) -> Option<()> {
        let key = self.string()?;
        let is_ours = key == b"durcut" || key.iter().any(u8::is_ascii_uppercase);
        (!is_ours && self.separator(b":")).then_some(())?;
        if self.peek(0)? == b'"' { self.string().map(drop) } else { self.number().map(drop) }
    }

    #[inline(always)]
    fn kind(&mut self) -> Option<Type> {
        match self.peek(1)? {
            b'i' if self.eat(br#""invoke""#) => Some(Type::Invoke),
            b'o' if self.eat(br#""ok""#) => Some(Type::Ok),
            b'f' if self.eat(br#""fail""#) => Some(Type::Fail),
            b'c' if self.eat(br#""crash""#) => Some(Type::Crash),
            _ => None,
        }
    }

    #[inline(always)]
    fn verb(&mut self) -> Option<Verb> {
        match self.peek(1)? {
            b'r' if self.eat(br#""read""#) => Some(Verb::Read),
            b'w' if self.eat(br#""write""#) => Some(Verb::Write),
            b'f' if self.eat(br#""flush""#) => Some(Verb::Flush),
            b'd' if self.eat(br#""discard""#) => Some(Verb::Discard),
            _ => None,
        }
    }

    fn flag(&mut self) -> Option<u8> {
        match self.string()? {
            b"fua" => Some(flag::FUA),
            b"preflush" => Some(flag::PREFLUSH),
            _ => None,
        }
    }

    #[inline(always)]
    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.eat(b"[").then_some(())?;
        if self.eat(b"]") {
            return Some(());
        }
        loop {
            item(self)?;
            if !self.separator(b",") {
                return self.eat(b"]").then_some(());
            }
        }
    }

    #[inline(always)]
    fn id(&mut self, strings: &mut Strings) -> Option<Id> {
        if self.peek(0)? != b'"' {
            return self.number().map(Id::Number);
        }
        let start = self.at + 1;
        let name = self.string()?;
        Some(
            canonical_number(name)
                .map_or_else(|| Id::Name(strings.in_place(name, start)), Id::Number),
        )
    }

    #[inline(always)]
    fn value(&mut self, strings: &mut Strings) -> Option<Text> {
        let start = self.at;
        if self.peek(0)? == b'"' {
            return Some(strings.in_place(self.string()?, start + 1));
        }
        self.number()?;
        Some(strings.in_place(&self.text[start..self.at], start))
    }

    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        /// No number of this many digits overflows.
        const MOST_DIGITS: usize = 19;
        let start = self.at;
        let mut number = 0u64;
        while let Some(digit @ b'0'..=b'9') = self.peek(0) {
            number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            self.at += 1;
        }
        let len = self.at - start;
        (len == 1 || (2..=MOST_DIGITS).contains(&len) && self.text[start] != b'0').then_some(number)
    }

    /// Looks at eight bytes at a time for the first that is not plain ASCII text.
    #[inline(always)]
    fn string(&mut self) -> Option<&'a [u8]> {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        self.eat(b"\"").then_some(())?;
        let start = self.at;
        loop {
            let word = u64::from_le_bytes(*self.text.get(self.at..)?.first_chunk()?);
            // Subtracting sets the top bit of a byte that was too small, and of no earlier byte.
            let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
            let control = word.wrapping_sub(ONES * 0x20);
            let special = (equal(b'"') | equal(b'\\') | control | word) & (ONES << 7);
            if special != 0 {
                self.at += special.trailing_zeros() as usize / 8;
                let string = &self.text[start..self.at];
                return self.eat(b"\"").then_some(string);
            }
            self.at += 8;
        }
    }
}
