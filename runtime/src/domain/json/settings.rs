//! The JSON section of IBM's `server.conf.yaml`.

/// The default is ACE 13's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JsonSettings {
    /// `numberPrecisionType` is `double`: a number that is no INTEGER is parsed as a FLOAT, not a DECIMAL.
    pub parses_floats: bool,
    /// `allowScientificNotation` is `true`: the FLOAT 19.5 is written `1.95E+1`.
    pub writes_exponents: bool,
    /// `escapeMode` is `preserveForwardSlashes`: `/` is not written `\/`.
    pub preserves_slashes: bool,
}

impl JsonSettings {
    /// Changes a setting, by IBM's name and value in any case. The error says what would be accepted.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        let settings = [
            ("numberPrecisionType", ["decimal", "double"], &mut self.parses_floats),
            ("allowScientificNotation", ["false", "true"], &mut self.writes_exponents),
            ("escapeMode", ["strict", "preserveForwardSlashes"], &mut self.preserves_slashes),
        ];
        let names = settings.each_ref().map(|setting| setting.0);
        let (name, [off, on], setting) = (settings.into_iter().find(|setting| setting.0.eq_ignore_ascii_case(name)))
            .ok_or_else(|| format!("'{name}' is not a JSON setting; they are {}", names.join(", ")))?;
        if !value.eq_ignore_ascii_case(off) && !value.eq_ignore_ascii_case(on) {
            return Err(format!("{name} is '{off}' or '{on}', not '{value}'"));
        }
        *setting = value.eq_ignore_ascii_case(on);
        Ok(())
    }
}
