//! Parser options and `--set`.

use crate::support::Folder;

#[test]
fn xmlnsc_keeps_what_it_is_asked_to() {
    let folder = Folder::with_main("SET OutputRoot.XMLNSC.a = InputRoot.XMLNSC.a;");
    for (arguments, expected) in [
        ("", "<a><b><c/></b></a>\n"),
        ("--retain comments", "<a><!--c--><b><c/></b></a>\n"),
        ("--retain mixed-content,processing-instructions", "<a>x<?p q?><b><c/> </b></a>\n"),
        ("--opaque //b", "<a><b><c/> </b></a>\n"),
    ] {
        folder.pipe("<a>x<!--c--><?p q?><b><c/> </b></a>", arguments).gave(expected);
    }
}

#[test]
fn json_has_its_three_settings() {
    let folder = Folder::with_main("SET OutputRoot.JSON.Data = InputRoot.JSON.Data; SET OutputRoot.JSON.Data.s = '/';");
    folder.pipe(r#"{"n":19.50}"#, "").gave("{\"n\":19.50,\"s\":\"\\/\"}\n");
    let all = "--json numberPrecisionType=double --json allowScientificNotation=true --json escapeMode=preserveForwardSlashes";
    folder.pipe(r#"{"n":19.50}"#, all).gave("{\"n\":1.95E+1,\"s\":\"/\"}\n");
}

#[test]
fn set_gives_every_message_headers_and_environments() {
    let folder = Folder::with_main(
        "DECLARE d REFERENCE TO InputRoot.MQMD;
        SET OutputRoot.JSON.Data.v = FIELDNAME(InputRoot.*[2]) || FIELDNAME(InputRoot.*[3]) || FIELDNAME(InputRoot.*[<])
            || CAST(LENGTH(d.ReplyToQ) + d.Priority AS CHARACTER) || CAST(SUBSTRING(d.MsgId FROM 1 FOR 2) AS CHARACTER)
            || InputRoot.MQRFH2.usr.k || InputRoot.HTTPInputHeader.\"X-Id\" || InputLocalEnvironment.\"a.b\" || Environment.V.e;
        SET Environment.V.e = 'changed';",
    );
    let presets = "InputRoot.MQRFH2.usr.k=u InputRoot.MQMD.ReplyToQ=R InputRoot.MQMD.Priority=2 InputRoot.MQMD.MsgId=01 \
        InputRoot.HTTPInputHeader.X-Id=h LocalEnvironment.\"a.b\"=l Environment.V.e==";
    let arguments: String = presets.split(' ').map(|preset| format!(" --set {preset}")).collect();
    let expected = "{\"v\":\"MQMDMQRFH2JSON50X'0100'uhl=\"}\n";
    folder.pipe("{}\n{}", &format!("--records lines {arguments}")).gave(&expected.repeat(2));
}

#[test]
fn a_wrong_option_is_wrong_usage() {
    for (arguments, reported) in [
        ("--set InputRoot.MQMD.ReplyQ=R", "MQMD has no such field"),
        ("--set InputRoot.MQMD.Priority=high", "'high' is not of type INTEGER"),
        ("--set InputRoot.MQMD.Format=NINE_LONG", "at most 8"),
        ("--set InputRoot.XMLNSC.a=1", "not a header"),
        ("--set Environment.a[2]=1", "only names"),
        ("--json escapeMode=none", "'strict' or"),
        ("--opaque a[1]", "--opaque"),
        ("--records fixed:0", "from 1"),
        ("--records delimited:A", "pairs of hexadecimal"),
        ("--records parsed --domain BLOB", "does not show where it ends"),
        ("--records lines -o f --failed ./f", "the same place"),
        ("--ccsid 9", "CCSID 9"),
        ("--jobs 0", "--jobs"),
    ] {
        Folder::with_main("").pipe("<a/>", arguments).failed(2, &[reported]);
    }
}
