//! Finding where a delimiter may start, sixteen bytes at a time.

use wide::i8x16;

/// How many printable characters are looked for. All the other bytes are looked for at once.
const MOST_PRINTABLE: u32 = 3;

/// The bytes that some delimiters start with.
#[derive(Clone, Copy, Default)]
pub struct Leads {
    /// The last few of the printable ASCII ones, and how many of those there are.
    printable: u32,
    count: u32,
    has_others: bool,
}

impl Leads {
    pub fn of(bytes: impl Iterator<Item = u8>) -> Self {
        bytes.fold(Self::default(), |leads, byte| match byte {
            b' '..0x80 => leads.with(Self { printable: byte.into(), count: 1, has_others: false }),
            _ => Self { has_others: true, ..leads },
        })
    }

    #[inline(always)]
    pub fn with(self, other: Self) -> Self {
        Self {
            printable: self.printable.unbounded_shl(8 * other.count) | other.printable,
            count: self.count + other.count,
            has_others: self.has_others | other.has_others,
        }
    }
}

pub struct Finder {
    printable: [i8x16; MOST_PRINTABLE as usize],
    /// Control characters are below a blank, and so are the bytes past ASCII when they are signed.
    below: i8x16,
}

impl Finder {
    #[inline(always)]
    pub fn of(Leads { printable, count, has_others }: Leads) -> Option<Self> {
        (count <= MOST_PRINTABLE).then(|| Self {
            printable: std::array::from_fn(|index| i8x16::splat((printable >> (8 * index)) as i8)),
            below: i8x16::splat(if has_others { b' ' as i8 } else { i8::MIN }),
        })
    }

    /// The first offset from `at` on that `is_end`, which is asked about each byte where a delimiter may start, and
    /// about some others. `None` if there is none, or it is too near the end of `bytes`.
    #[inline(always)]
    pub fn first(&self, bytes: &[u8], mut at: usize, is_end: impl Fn(usize, u8) -> bool) -> Option<usize> {
        loop {
            let chunk = bytes.get(at..)?.first_chunk::<16>()?;
            let signed = i8x16::from_array(chunk.map(u8::cast_signed));
            let [a, b, c] = self.printable.map(|byte| signed.simd_eq(byte));
            let mut found = (a | b | c | signed.simd_lt(self.below)).to_bitmask() as u16;
            while found != 0 {
                let offset = found.trailing_zeros() as usize;
                if is_end(at + offset, chunk[offset]) {
                    return Some(at + offset);
                }
                found &= found - 1;
            }
            at += chunk.len();
        }
    }
}
