//! Finding a code page from its name, or from the first bytes of a document.

use super::{CodePage, Scheme};
use crate::{Exception, Result, Text};

/// The Unicode pages by byte order mark. UTF-32's come first, because one of them starts with UTF-16's.
const BYTE_ORDER_MARKS: [(&[u8], i64); 5] = [
    (b"\0\0\xFE\xFF", 1232),
    (b"\xFF\xFE\0\0", 1234),
    (b"\xFE\xFF", 1201),
    (b"\xFF\xFE", 1202),
    (b"\xEF\xBB\xBF", 1208),
];

/// `<?xm` in every EBCDIC page.
const EBCDIC_DECLARATION: &[u8] = b"\x4C\x6F\xA7\x94";

impl CodePage {
    /// How much of a document `detect_xml` looks at.
    pub const DETECTION_LEN: usize = 1024;

    /// The page of an XML or IANA name such as `ISO-8859-1`, `Shift_JIS` or `IBM037`.
    pub fn from_label(label: &str) -> Result<Self> {
        let name: String = label.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
        ccsid_of_name(&name)
            .and_then(|ccsid| Self::known(ccsid, false))
            .ok_or_else(|| Exception::recoverable(2132, format!("the encoding {label:?} is not a supported code page")))
    }

    pub fn from_byte_order_mark(start: &[u8]) -> Option<Self> {
        let &(_, ccsid) = BYTE_ORDER_MARKS.iter().find(|(mark, _)| start.starts_with(mark))?;
        Self::known(ccsid, false)
    }

    /// The length of this page's byte order mark if `start` begins with it, or else 0.
    #[inline]
    pub fn byte_order_mark_len(self, start: &[u8]) -> usize {
        let own = |&&(mark, ccsid): &&(&[u8], i64)| start.starts_with(mark) && Self::known(ccsid, false) == Some(self);
        BYTE_ORDER_MARKS.iter().find(own).map_or(0, |(mark, _)| mark.len())
    }

    /// This page, unless it is UTF-16 or UTF-32 and the document's first bytes show the other byte order.
    pub fn with_byte_order_of(self, start: &[u8]) -> Self {
        match self.scheme {
            Scheme::Utf16 { .. } | Scheme::Utf32 { .. } => Self::detect_unicode(start)
                .filter(|page| page.unit_len() == self.unit_len() && *page != self)
                .unwrap_or(self),
            _ => self,
        }
    }

    /// By the byte order mark, the first bytes or the declaration, in that order; otherwise UTF-8.
    pub fn detect_xml(start: &[u8]) -> Result<Self> {
        let start = &start[..start.len().min(Self::DETECTION_LEN)];
        if let Some(page) = Self::detect_unicode(start) {
            return Ok(page);
        }
        if start.starts_with(EBCDIC_DECLARATION) {
            // The characters of a declaration are the same in all the usual EBCDIC pages.
            let common = Self::new(37, 0)?;
            return declared_encoding(common.decode(start)?.as_bytes()).map_or(Ok(common), Self::from_label);
        }
        match declared_encoding(start) {
            None => Ok(Self::UTF8),
            Some(label) if label.eq_ignore_ascii_case("UTF-8") => Ok(Self::UTF8),
            // A declaration that reads as ASCII is not in UTF-16, whatever it says.
            Some(label) => Self::from_label(label).map(|page| if page.unit_len() > 1 { Self::UTF8 } else { page }),
        }
    }

    /// The text of a whole XML file, in the page that `detect_xml` finds, without its byte order mark.
    pub fn decode_xml(bytes: &[u8]) -> Result<Text> {
        let page = Self::detect_xml(bytes)?;
        page.decode(&bytes[page.byte_order_mark_len(bytes)..])
    }

    /// UTF-8, UTF-16 or UTF-32.
    pub fn detect_json(start: &[u8]) -> Self {
        Self::detect_unicode(start).unwrap_or(Self::UTF8)
    }

    /// Without a byte order mark, the zeros of the first character tell, since it is ASCII.
    fn detect_unicode(start: &[u8]) -> Option<Self> {
        let ccsid = match start {
            [0, 0, 0, 1..=0x7F, ..] => 1232,
            [1..=0x7F, 0, 0, 0, ..] => 1234,
            [0, 1..=0x7F, ..] => 1201,
            [1..=0x7F, 0, ..] => 1202,
            _ => return Self::from_byte_order_mark(start),
        };
        Self::known(ccsid, false)
    }
}

/// The parser reports a malformed declaration; this only finds nothing in it.
fn declared_encoding(start: &[u8]) -> Option<&str> {
    let rest = start.strip_prefix(b"<?xml").filter(|rest| rest.first().is_some_and(u8::is_ascii_whitespace))?;
    let declaration = str::from_utf8(&rest[..memchr::memchr(b'>', rest)?]).ok()?;
    let value = declaration.split_once("encoding")?.1.trim_start().strip_prefix('=')?.trim_start();
    Some(value.strip_prefix(['"', '\''])?.split_once(['"', '\''])?.0)
}

/// `name` is in lower case, with only letters and digits.
fn ccsid_of_name(name: &str) -> Option<i64> {
    Some(match name {
        "utf8" => 1208,
        "utf16" | "ucs2" | "iso10646ucs2" | "unicode" => 1200,
        "utf16be" => 1201,
        "utf16le" => 1202,
        "utf32" | "utf32be" | "ucs4" | "iso10646ucs4" => 1232,
        "utf32le" => 1234,
        "ascii" | "usascii" | "iso646us" | "ansix341968" => 367,
        "iso88591" | "iso885911987" | "latin1" | "isolatin1" | "l1" => 819,
        "iso88592" | "latin2" => 912,
        "iso88593" | "latin3" => 913,
        "iso88594" | "latin4" => 914,
        "iso88595" | "cyrillic" => 915,
        "iso88596" | "arabic" => 1089,
        "iso88597" | "greek" => 813,
        "iso88598" | "iso88598i" | "hebrew" => 916,
        "iso88599" | "latin5" => 920,
        "iso885911" | "tis620" => 874,
        "iso885913" | "latin7" => 921,
        "iso885915" | "latin9" => 923,
        "koi8r" => 878,
        "koi8u" => 1168,
        "macintosh" => 1275,
        "shiftjis" | "sjis" | "windows31j" | "mskanji" => 943,
        "eucjp" => 954,
        "iso2022jp" => 5054,
        "gbk" | "gb2312" | "euccn" => 1386,
        "gb18030" => 5488,
        "big5" | "big5hkscs" => 950,
        "euckr" | "ksc56011987" => 970,
        "ebcdiccpus" | "ebcdiccpca" | "ebcdiccpnl" | "ebcdiccpwt" => 37,
        "ebcdiccpdk" | "ebcdiccpno" => 277,
        "ebcdiccpfi" | "ebcdiccpse" => 278,
        "ebcdiccpit" => 280,
        "ebcdiccpes" => 284,
        "ebcdiccpgb" => 285,
        "ebcdiccpfr" => 297,
        "ebcdiccphe" => 424,
        "ebcdiccpbe" | "ebcdiccpch" => 500,
        "ebcdiccproece" | "ebcdiccpyu" => 870,
        "ebcdiccpis" => 871,
        _ => {
            let prefixes = ["ibm", "cp", "ccsid", "windows", "ms", "xibm"];
            return prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)?.parse().ok());
        }
    })
}
