//! The manual's entries for what the compiler implements, because it needs fields, lists or control over evaluation.

use esql_runtime::{Exception, Type};

use crate::{Builtin, Returns};

const ANY: usize = usize::MAX;
const BOOLEAN: Returns = Returns::Fixed(Type::Boolean);
const CHARACTER: Returns = Returns::Fixed(Type::Character);
const INTEGER: Returns = Returns::Fixed(Type::Integer);

type Examples = &'static [(&'static str, &'static str)];

const fn entry(
    names: &'static [&'static str],
    syntax: &'static str,
    (min_args, max_args): (usize, usize),
    returns: Returns,
    doc: &'static str,
    examples: Examples,
) -> Builtin {
    Builtin {
        names,
        syntax,
        doc,
        examples,
        pure: false,
        min_args,
        max_args,
        returns,
        bare: max_args == 0,
        documentation_only: true,
        call: |_, _| Err(Exception::recoverable(2111, "this function cannot be called on plain values")),
    }
}

pub(crate) const EXPRESSIONS: &[Builtin] = &[
    entry(
        &["CAST"],
        "CAST(value [, value]... AS type [CCSID n] [ENCODING n] [FORMAT pattern] [DEFAULT value])",
        (1, ANY),
        Returns::Unknown,
        "A value as another type. Plain text is the value's literal, keyword and quotes included. CCSID and ENCODING\n\
         convert between text and bytes, FORMAT between text and a number or datetime. DEFAULT, which must have the\n\
         target type, is the result where the conversion fails. Several numbers make a datetime or an interval.\n\
         \n\
         | Datetime letters | Meaning |\n\
         | --- | --- |\n\
         | `yyyy`, `yy`, `G` | year; two digits (read as 1953 to 2052); `AD` or `BC` |\n\
         | `M`, `MMM`, `MMMM` | month as a number, short name or name |\n\
         | `d`, `D` | day of the month, of the year |\n\
         | `e`, `EEE`, `EEEE`, `F` | weekday from 1 for Sunday; short name; name; which such day of the month |\n\
         | `w`, `W`, `YYYY` | week of the year, of the month; the year of that week |\n\
         | `H`, `k`, `K`, `h`, `a` | hour 0-23, 1-24, 0-11, 1-12; `AM` or `PM` |\n\
         | `m`, `s`, `S` | minute, second, and one digit of its fraction for each `S` |\n\
         | `Z` to `ZZZZZ` | `+5`, `+05`, `+05:30`, `GMT+05:30`, `+0530` |\n\
         | `zzz`, `zzzz` | the zone's short and long name |\n\
         | `I`, `T` | ISO 8601 date and time; time |\n\
         | `IU`, `TU`, `ZZZU` | the same, with `Z` for a zero offset |\n\
         \n\
         Repeat a letter to pad with zeros, and put other letters in quotes. A number pattern is\n\
         `positive[;negative][:groupsep=text][:decsep=text]`, where `0` is a digit, `#` an optional one, `.` the point,\n\
         `,` a group, `E` the exponent and `*c` padding with `c`.",
        &[
            ("CAST('0042' AS INTEGER)", "42"),
            ("CAST('n/a' AS INTEGER DEFAULT 0)", "0"),
            ("CAST(2.675 AS DECIMAL(5, 2))", "2.68"),
            ("CAST('Hi' AS BLOB CCSID 500)", "X'c889'"),
            ("CAST(1234.5 AS CHARACTER FORMAT '#,##0.00')", "1,234.50"),
            ("CAST('9 Mar 24' AS DATE FORMAT 'd MMM yy')", "DATE '2024-03-09'"),
            ("CAST(GMTTIMESTAMP '2024-03-09 07:05:00' AS CHARACTER FORMAT 'IU')", "2024-03-09T07:05:00.000Z"),
            ("CAST(2024, 3, 9 AS DATE)", "DATE '2024-03-09'"),
        ],
    ),
    entry(
        &["CASE"],
        "CASE [value] WHEN test THEN result ... [ELSE result] END",
        (1, ANY),
        Returns::Unknown,
        "The result of the first test that is TRUE or, with a `value`, that equals it. NULL if there is none and no ELSE.",
        &[("CASE 2 WHEN 1 THEN 'one' WHEN 2 THEN 'two' END", "two"), ("CASE WHEN 1 > 2 THEN 'odd' END", "<NULL>")],
    ),
    entry(
        &["COALESCE"],
        "COALESCE(value [, value]...)",
        (1, ANY),
        Returns::Unknown,
        "The first value that is not NULL. Those after it are not evaluated.",
        &[("COALESCE(Environment.Missing, 'none')", "none")],
    ),
    entry(
        &["EVAL"],
        "EVAL(text)",
        (1, 1),
        Returns::Unknown,
        "Compiles text as an expression and gives its value. The text runs as code, so never build it from untrusted input.",
        &[("EVAL('6 * ' || '7')", "42")],
    ),
];

pub(crate) const FIELDS: &[Builtin] = &[
    entry(
        &["FIELDNAME"],
        "FIELDNAME(field)",
        (1, 1),
        CHARACTER,
        "The name of a field, without its namespace. This function and the next three give NULL for a missing field.",
        &[("FIELDNAME(Environment.Missing)", "<NULL>")],
    ),
    entry(&["FIELDNAMESPACE"], "FIELDNAMESPACE(field)", (1, 1), CHARACTER, "The namespace URI of a field.", &[]),
    entry(
        &["FIELDTYPE"],
        "FIELDTYPE(field)",
        (1, 1),
        INTEGER,
        "The type of a field, to compare with constants such as `NameValue` and `XMLNSC.Attribute`.",
        &[],
    ),
    entry(&["FIELDVALUE"], "FIELDVALUE(field)", (1, 1), Returns::Unknown, "The scalar value of a field.", &[]),
    entry(
        &["LASTMOVE"],
        "LASTMOVE(reference)",
        (1, 1),
        BOOLEAN,
        "Tells whether the last DECLARE or MOVE of a reference found its field.",
        &[],
    ),
    entry(
        &["SAMEFIELD"],
        "SAMEFIELD(field, field)",
        (2, 2),
        BOOLEAN,
        "Tells whether two paths lead to one field.",
        &[],
    ),
    entry(
        &["ASBITSTREAM"],
        "ASBITSTREAM(field [OPTIONS n] [ENCODING n] [CCSID n] [SET name] [TYPE name] [FORMAT name])",
        (1, 7),
        Returns::Fixed(Type::Blob),
        "The bytes that a field's parser writes for it. `OPTIONS FolderBitStream` writes one element of a message.",
        &[],
    ),
    entry(
        &["BITSTREAM"],
        "BITSTREAM(field)",
        (1, 1),
        Returns::Fixed(Type::Blob),
        "Deprecated: `ASBITSTREAM` with no clauses. Give it a whole header or body; IBM's also widens a field inside one to the whole.",
        &[],
    ),
];

pub(crate) const LISTS: &[Builtin] = &[
    entry(
        &["CARDINALITY"],
        "CARDINALITY(list)",
        (1, 1),
        INTEGER,
        "The number of items in a list: a path that ends in `[]`, a LIST or a SELECT.",
        &[("CARDINALITY(LIST{'a', 'b'})", "2"), ("CARDINALITY(Environment.Missing[])", "0")],
    ),
    entry(
        &["EXISTS"],
        "EXISTS(list)",
        (1, 1),
        BOOLEAN,
        "Tells whether a list has an item.",
        &[("EXISTS(Environment.Missing[])", "FALSE")],
    ),
    entry(
        &["SINGULAR"],
        "SINGULAR(list)",
        (1, 1),
        BOOLEAN,
        "Tells whether a list has exactly one item.",
        &[("SINGULAR(LIST{'a'})", "TRUE")],
    ),
    entry(&["THE"], "THE(list)", (1, 1), Returns::Unknown, "The first item of a list, or NULL if it is empty.", &[]),
    entry(
        &["SELECT"],
        "SELECT [ITEM] value [AS path], ... FROM source [AS name], ... [WHERE condition]",
        (1, ANY),
        Returns::Unknown,
        "A list with a row for each combination of the sources' items that meets the condition. With ITEM it is a list\n\
         of plain values, and with COUNT, MAX, MIN or SUM one value. A source is a path or a database table.",
        &[("(SELECT COUNT(*) FROM Environment.Missing[] AS M)", "0")],
    ),
];

pub(crate) const DATABASES: &[Builtin] = &[
    entry(
        &["PASSTHRU"],
        "PASSTHRU(sql [TO Database.source] [VALUES (value, ...)])\nPASSTHRU(sql [, value]...)",
        (1, ANY),
        Returns::Unknown,
        "Runs SQL in a database and gives the rows of its result. The values fill its `?` markers in order.",
        &[],
    ),
    entry(
        &["SQLSTATE"],
        "SQLSTATE",
        (0, 0),
        CHARACTER,
        "The state of the exception being handled, or of the last database operation.",
        &[("SQLSTATE", "00000")],
    ),
    entry(&["SQLCODE"], "SQLCODE", (0, 0), INTEGER, "The code that goes with SQLSTATE.", &[("SQLCODE", "0")]),
    entry(&["SQLNATIVEERROR"], "SQLNATIVEERROR", (0, 0), INTEGER, "The database's own number for the error.", &[]),
    entry(&["SQLERRORTEXT"], "SQLERRORTEXT", (0, 0), CHARACTER, "The database's own words for the error.", &[]),
];

pub(crate) const BROKER_PROPERTIES: &[Builtin] = &[
    entry(
        &[
            "BrokerName",
            "BrokerVersion",
            "BrokerUserId",
            "BrokerDataSource",
            "BrokerDataSourceUserId",
            "ExecutionGroupLabel",
            "ExecutionGroupName",
            "QueueManagerName",
            "WorkPath",
            "Family",
            "ProcessId",
        ],
        "BrokerName",
        (0, 0),
        Returns::Unknown,
        "Constants that describe the server. Their names are case-sensitive, and one that is not set is NULL. A variable\n\
         of the same name hides one, which `SQL.BrokerName` still reaches.",
        &[("ProcessId > 0", "TRUE")],
    ),
    entry(
        &[
            "MessageFlowLabel",
            "ApplicationLabel",
            "LibraryLabel",
            "NodeLabel",
            "NodeType",
            "DataSource",
            "AdditionalInstances",
            "CommitCount",
            "CommitInterval",
        ],
        "MessageFlowLabel",
        (0, 0),
        Returns::Unknown,
        "Constants that describe the running flow and node, under the same rules.",
        &[],
    ),
];
