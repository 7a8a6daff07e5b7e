//! Decodes the backslash escapes of bash's `echo -e` and `printf`.

/// Where an escape occurs. Bash decodes each of these differently.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Echo,
    PrintfFormat,
    /// The argument of a `%b`.
    PrintfArgument,
}

pub(super) fn decode_text(mut text: &[u8], dialect: Dialect) -> Option<Vec<u8>> {
    let mut decoded = Vec::with_capacity(text.len());
    while let Some(&byte) = text.split_off_first() {
        decoded.push(if byte == b'\\' { decode_escape(&mut text, dialect)? } else { byte });
    }
    Some(decoded)
}

/// Consumes the escape at the start of `rest`, the text after a backslash. Where there is none, the
/// backslash is literal. `None` where the result depends on the locale or the version of bash.
pub(super) fn decode_escape(rest: &mut &[u8], dialect: Dialect) -> Option<u8> {
    let byte = match (rest.first().copied(), dialect) {
        (Some(b'0'), Dialect::Echo | Dialect::PrintfArgument) => return take_number(rest, 8, 4),
        (Some(b'0'..=b'7'), Dialect::PrintfFormat | Dialect::PrintfArgument) => {
            return take_number(rest, 8, 3);
        }
        (Some(b'x'), _) => {
            *rest = &rest[1..];
            return take_number(rest, 16, 2);
        }
        (Some(b'c' | b'u' | b'U'), _) => return None,
        // The `echo` of macOS's bash 3.2 may print these two as they are.
        (Some(b'e' | b'E'), Dialect::Echo) if cfg!(target_os = "macos") => return None,
        (Some(b'e' | b'E'), _) => 0x1b,
        (Some(b'a'), _) => 0x07,
        (Some(b'b'), _) => 0x08,
        (Some(b'f'), _) => 0x0c,
        (Some(b'n'), _) => b'\n',
        (Some(b'r'), _) => b'\r',
        (Some(b't'), _) => b'\t',
        (Some(b'v'), _) => 0x0b,
        (Some(b'\\'), _) => b'\\',
        (Some(quoted @ (b'\'' | b'"' | b'?')), Dialect::PrintfFormat) => quoted,
        _ => return Some(b'\\'),
    };
    *rest = &rest[1..];
    Some(byte)
}

/// `None` for no digit, or for a value over 255.
fn take_number(rest: &mut &[u8], radix: u32, max_digits: usize) -> Option<u8> {
    let digits = rest.iter().take(max_digits).take_while(|byte| char::from(**byte).is_digit(radix));
    let digits = rest.split_off(..digits.count())?;
    u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}
