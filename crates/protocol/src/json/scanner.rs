//! Checks JSON's syntax and says where values lie, without building any.

use std::ops::Range;

use super::string;

/// A shorter string is read again sooner than it is looked up.
const MIN_LONG_STRING: usize = 96;

/// What one scan of a text has learnt.
#[derive(Clone, Default)]
pub struct Outline {
    /// How many objects and arrays its values hold.
    pub containers: usize,
    /// In order. Translation scans each level of nesting, and skips these.
    pub long_strings: Vec<LongString>,
}

/// By address, so that it holds for any slice of the text.
pub type LongString = Range<usize>;

/// Each method returns `None` where the JSON is not valid.
pub struct Scanner<'a> {
    json: &'a [u8],
    at: usize,
    /// The brackets that the current value has yet to close. A list, so that no depth overflows the stack.
    closers: Vec<u8>,
    /// The long strings that lie ahead, if the text has been scanned before.
    known: &'a [LongString],
    /// Set if this scan is to fill it.
    pub outline: Option<Outline>,
}

impl<'a> Scanner<'a> {
    pub const fn new(json: &'a [u8]) -> Self {
        Self {
            json,
            at: 0,
            closers: Vec::new(),
            known: &[],
            outline: None,
        }
    }

    /// For a slice of the text that `long_strings` were found in.
    pub fn again(json: &'a [u8], long_strings: &'a [LongString]) -> Self {
        let behind = long_strings.partition_point(|it| it.start < json.as_ptr().addr());
        Self {
            known: &long_strings[behind..],
            ..Self::new(json)
        }
    }

    /// Reads an object, and gives `each` the place of every key, with its quotes, and of its value.
    pub fn members(
        &mut self,
        mut each: impl FnMut(Range<usize>, Range<usize>) -> Option<()>,
    ) -> Option<()> {
        self.expect(b'{')?;
        if self.takes(b'}') {
            return Some(());
        }
        loop {
            each(self.key()?, self.value()?)?;
            if !self.takes(b',') {
                return self.expect(b'}');
            }
        }
    }

    /// Reads an array as far as it is valid.
    pub fn items(mut self) -> Option<impl Iterator<Item = Range<usize>>> {
        self.expect(b'[')?;
        Some(std::iter::from_fn(move || {
            let item = self.value()?;
            self.takes(b',');
            Some(item)
        }))
    }

    pub fn is_at_end(&mut self) -> bool {
        self.peek().is_none()
    }

    fn value(&mut self) -> Option<Range<usize>> {
        self.peek()?;
        let start = self.at;
        loop {
            if let Some(closer) = self.begin_value()? {
                if let Some(outline) = &mut self.outline {
                    outline.containers += 1;
                }
                self.closers.push(closer);
                if self.peek()? != closer {
                    self.begin_entry(closer)?;
                    continue;
                }
            }
            loop {
                let Some(&closer) = self.closers.last() else {
                    return Some(start..self.at);
                };
                if self.takes(b',') {
                    self.begin_entry(closer)?;
                    break;
                }
                self.expect(closer)?;
                self.closers.pop();
            }
        }
    }

    /// Reads a whole plain value. Of an object or array it reads the bracket, and returns the closing one.
    fn begin_value(&mut self) -> Option<Option<u8>> {
        let (length, closer) = match self.peek()? {
            b'{' => (1, Some(b'}')),
            b'[' => (1, Some(b']')),
            b'"' => (self.string_length()?, None),
            _ => (word_or_number(&self.json[self.at..])?, None),
        };
        self.at += length;
        Some(closer)
    }

    fn string_length(&mut self) -> Option<usize> {
        let address = self.json.as_ptr().addr() + self.at;
        if let Some((known, later)) = self.known.split_first()
            && known.start == address
        {
            self.known = later;
            return Some(known.len());
        }
        let length = string::end(self.json, self.at + 1)? - self.at;
        if let Some(outline) = self.outline.as_mut().filter(|_| length >= MIN_LONG_STRING) {
            outline.long_strings.push(address..address + length);
        }
        Some(length)
    }

    fn begin_entry(&mut self, closer: u8) -> Option<()> {
        if closer == b'}' {
            self.key()?;
        }
        Some(())
    }

    fn key(&mut self) -> Option<Range<usize>> {
        self.expect(b'"')?;
        let key = self.at - 1..string::end(self.json, self.at)?;
        self.at = key.end;
        self.expect(b':').map(|()| key)
    }

    fn expect(&mut self, byte: u8) -> Option<()> {
        self.takes(byte).then_some(())
    }

    fn takes(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.json.get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }
}

/// The length of the one that `json` begins with.
fn word_or_number(json: &[u8]) -> Option<usize> {
    fn digits(json: &[u8]) -> Option<&[u8]> {
        let count = json.iter().take_while(|it| it.is_ascii_digit()).count();
        (count > 0).then(|| &json[count..])
    }
    let mut rest = match json {
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => return Some(4),
        [b'f', b'a', b'l', b's', b'e', ..] => return Some(5),
        [b'-', b'0', rest @ ..] | [b'0', rest @ ..] => rest,
        [b'-', rest @ ..] | rest => digits(rest)?,
    };
    if let [b'.', fraction @ ..] = rest {
        rest = digits(fraction)?;
    }
    if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
        rest = digits(exponent)?;
    }
    Some(json.len() - rest.len())
}
