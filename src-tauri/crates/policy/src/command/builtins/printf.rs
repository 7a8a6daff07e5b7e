//! Translates a call of bash's `printf` for the program of that name, which formats the numbers.
//!
//! The two differ over escapes, `%b`, surplus arguments and invalid numbers, so the translation has
//! none of these: only octal escapes, and conversions that POSIX defines.

use std::os::unix::ffi::OsStrExt;

use super::escapes::{Dialect, decode_escape, decode_text};
use crate::shell::Argument;

/// In a width or a precision.
const MAX_WIDTH_DIGITS: usize = 4;
/// Any number of this length fits in 64 bits.
const MAX_NUMBER_BYTES: usize = 18;

/// What a conversion consumes.
#[derive(Clone, Copy)]
enum Operand {
    Text,
    EscapedText,
    Character,
    Width,
    Integer,
    Float,
}

/// `None` where the program cannot be made to print what bash would.
pub(crate) fn translate_printf(arguments: &[Argument]) -> Option<Vec<Argument>> {
    let skipped_count = usize::from(arguments.first()?.text == "--");
    let (format, values) = arguments[skipped_count..].split_first()?;
    let (format, operands) = translate_format(format.raw.as_bytes())?;
    let mut translated = vec![Argument::from_bytes(format, false)];
    // The format repeats until it has consumed every value, and a missing value is empty.
    let pass_count = values.len().div_ceil(operands.len().max(1)).max(1);
    for (index, operand) in operands.iter().cycle().take(pass_count * operands.len()).enumerate() {
        let value = values.get(index).map_or(&[][..], |value| value.raw.as_bytes());
        translated.push(Argument::from_bytes(translate_value(value, *operand)?, false));
    }
    Some(translated)
}

fn translate_format(mut rest: &[u8]) -> Option<(Vec<u8>, Vec<Operand>)> {
    let (mut format, mut operands) = (Vec::new(), Vec::new());
    while let Some(&byte) = rest.split_off_first() {
        let literal = match byte {
            b'%' if rest.starts_with(b"%") => *rest.split_off_first()?,
            b'%' => {
                format.extend(translate_conversion(&mut rest, &mut operands)?);
                continue;
            }
            b'\\' => decode_escape(&mut rest, Dialect::PrintfFormat)?,
            _ => byte,
        };
        match literal {
            b'%' => format.extend(b"%%"),
            // A leading dash would start an option.
            0 | b'\\' | b'-' => format.extend(format!("\\{literal:03o}").bytes()),
            _ => format.push(literal),
        }
    }
    Some((format, operands))
}

/// Consumes one conversion from `rest`, the text after its `%`.
fn translate_conversion(rest: &mut &[u8], operands: &mut Vec<Operand>) -> Option<Vec<u8>> {
    let start = *rest;
    let flags =
        rest.split_off(..rest.iter().take_while(|byte| b"-+ #0'".contains(byte)).count())?;
    take_width(rest, operands)?;
    let has_precision = rest.starts_with(b".");
    if has_precision {
        *rest = &rest[1..];
        take_width(rest, operands)?;
    }
    let modifiers = &start[..start.len() - rest.len()];
    let letter = *rest.split_off_first()?;
    let (operand, valid_flags, letter) = match letter {
        b's' => (Operand::Text, "-", letter),
        b'b' => (Operand::EscapedText, "-", b's'),
        b'c' if !has_precision => (Operand::Character, "-", letter),
        b'd' | b'i' => (Operand::Integer, "-+ 0'", letter),
        b'u' => (Operand::Integer, "-0'", letter),
        b'o' | b'x' | b'X' => (Operand::Integer, "-#0", letter),
        b'e' | b'E' => (Operand::Float, "-+ #0", letter),
        b'f' | b'g' | b'G' => (Operand::Float, "-+ #0'", letter),
        _ => return None,
    };
    operands.push(operand);
    let is_defined = flags.iter().all(|flag| valid_flags.as_bytes().contains(flag));
    is_defined.then(|| [b"%", modifiers, &[letter]].concat())
}

fn take_width(rest: &mut &[u8], operands: &mut Vec<Operand>) -> Option<()> {
    if let Some(after) = rest.strip_prefix(b"*") {
        *rest = after;
        operands.push(Operand::Width);
        return Some(());
    }
    let digits = rest.split_off(..rest.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
    (digits.len() <= MAX_WIDTH_DIGITS).then_some(())
}

fn translate_value(value: &[u8], operand: Operand) -> Option<Vec<u8>> {
    // `wc` pads its numbers on macOS.
    let number = value.trim_ascii_start();
    let magnitude = number.strip_prefix(b"-").unwrap_or(number);
    let is_digits = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
    let is_integer = |text: &[u8]| {
        // A leading zero makes it octal.
        let is_bad_octal = text.starts_with(b"0") && text.iter().any(|digit| *digit > b'7');
        is_digits(text) && !is_bad_octal && text.len() <= MAX_NUMBER_BYTES
    };
    let is_valid = match operand {
        Operand::Text => return Some(value.to_vec()),
        Operand::EscapedText => {
            return decode_text(value, Dialect::PrintfArgument).filter(|text| !text.contains(&0));
        }
        Operand::Character => return (!value.is_empty()).then(|| value.to_vec()),
        Operand::Width | Operand::Integer | Operand::Float if value.is_empty() => {
            return Some(b"0".to_vec());
        }
        Operand::Width => is_integer(number) && number.len() <= MAX_WIDTH_DIGITS + 1,
        Operand::Integer => is_integer(magnitude),
        Operand::Float => {
            let mut parts = magnitude.splitn(2, |byte| *byte == b'.');
            parts.all(|part| part.iter().all(u8::is_ascii_digit))
                && magnitude.iter().any(u8::is_ascii_digit)
                && magnitude.len() <= 2 * MAX_NUMBER_BYTES
        }
    };
    is_valid.then(|| number.to_vec())
}
