//! DFDL's string literals, with their entities: `%CR;`, `%#x2C;`, the byte `%#r00;` and classes such as `%NL;`.

use super::Charset;
use crate::schema::Properties;

/// From U+0000 on.
const CONTROLS: [&str; 33] = [
    "NUL", "SOH", "STX", "ETX", "EOT", "ENQ", "ACK", "BEL", "BS", "HT", "LF", "VT", "FF", "CR", "SO", "SI", "DLE",
    "DC1", "DC2", "DC3", "DC4", "NAK", "SYN", "ETB", "CAN", "EM", "SUB", "ESC", "FS", "GS", "RS", "US", "SP",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Token {
    Character(char),
    Byte(u8),
    NewLine,
    Space,
    /// Any number of white space characters, or none.
    Spaces,
}

pub fn tokens(mut literal: &str) -> Result<Vec<Token>, String> {
    let mut tokens = Vec::new();
    while let Some((before, rest)) = literal.split_once('%') {
        tokens.extend(before.chars().map(Token::Character));
        let (name, after) = rest
            .strip_prefix('%')
            .map(|after| ("%", after))
            .or(rest.split_once(';'))
            .ok_or("has a % that is not doubled")?;
        match name {
            "ES" => {}
            "NL" => tokens.push(Token::NewLine),
            "WSP" => tokens.push(Token::Space),
            "WSP*" => tokens.push(Token::Spaces),
            "WSP+" => tokens.extend([Token::Space, Token::Spaces]),
            _ => tokens.push(entity(name).ok_or_else(|| format!("has the unknown entity %{name};"))?),
        }
        literal = after;
    }
    tokens.extend(literal.chars().map(Token::Character));
    tokens.dedup_by(|next, last| (*last, *next) == (Token::Spaces, Token::Spaces));
    Ok(tokens)
}

fn entity(name: &str) -> Option<Token> {
    let code = match name {
        "%" => 0x25,
        "DEL" => 0x7F,
        "NEL" => 0x85,
        "NBSP" => 0xA0,
        "LS" => 0x2028,
        _ if let Some(digits) = name.strip_prefix("#r") => return u8::from_str_radix(digits, 16).ok().map(Token::Byte),
        _ if let Some(digits) = name.strip_prefix("#x") => u32::from_str_radix(digits, 16).ok()?,
        _ if let Some(digits) = name.strip_prefix('#') => digits.parse().ok()?,
        _ => CONTROLS.iter().position(|&control| control == name)? as u32,
    };
    char::from_u32(code).map(Token::Character)
}

/// A literal that has only characters.
pub fn text_of(literal: &str) -> Result<String, String> {
    let character = |token| match token {
        Token::Character(character) => Ok(character),
        _ => Err("may hold only characters".to_owned()),
    };
    tokens(literal)?.into_iter().map(character).collect()
}

/// What is written for some tokens.
pub fn spelt(tokens: &[Token], new_line: &[u8], charset: &Charset) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    for &token in tokens {
        match token {
            Token::Character(character) => bytes.extend(charset.bytes_of(character)?),
            Token::Byte(byte) => bytes.push(byte),
            Token::NewLine => bytes.extend(new_line),
            Token::Space => bytes.extend(charset.bytes_of(' ')?),
            Token::Spaces => {}
        }
    }
    Ok(bytes)
}

/// The bytes of a property that is one literal.
pub fn bytes_of(properties: &Properties, name: &str, default: &str, charset: &Charset) -> Result<Vec<u8>, String> {
    let bytes = tokens(properties.or(name, default)).and_then(|tokens| spelt(&tokens, &[], charset));
    bytes.map_err(|reason| properties.fault(name, reason))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect()
}
