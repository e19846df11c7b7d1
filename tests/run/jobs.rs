//! `--jobs` changes nothing but the time.

use std::io::Write;

use crate::support::{DIVIDE, Folder, finish, numbered};

#[test]
fn several_threads_give_what_one_gives() {
    let logged = "IF MOD(InputRoot.JSON.Data.n, 97) = 0 THEN LOG EVENT VALUES(InputRoot.JSON.Data.n); END IF;";
    let folder = Folder::with_main(&format!("SET OutputRoot = InputRoot; PROPAGATE; {logged} {DIVIDE}"));
    folder.write("good.jsonl", numbered(1..5000)).write("bad.jsonl", numbered((1..5000).map(|number| number % 1700)));
    for (arguments, status) in
        [("-i good.jsonl", 0), ("-i bad.jsonl -i good.jsonl", 1), ("-i bad.jsonl -i good.jsonl --failed f", 1)]
    {
        let [one, several] =
            [1, 4].map(|jobs| folder.run(&format!("--records lines -i good.jsonl {arguments} --jobs {jobs}")));
        assert!(one.status == status && one == several, "{arguments}");
    }
    assert_eq!(folder.read("f"), numbered([0, 0]));
}

#[test]
fn large_outputs_of_whole_files_stay_in_order() {
    let folder = Folder::with_main("SET OutputRoot = InputRoot;");
    let contents = [("a", 5 << 20), ("b", 1), ("c", 3 << 20)].map(|(name, len)| {
        folder.write(name, name.repeat(len));
        name.repeat(len)
    });
    assert!(folder.run("-i a -i b -i c --jobs 3").output == contents.concat());
    folder.run("-i a -i b -i c --jobs 3 -o d/").gave("");
    assert!([1, 2, 3].map(|number| folder.read(&format!("d/out/00000{number}.bin"))) == contents);
}

#[test]
fn a_failure_waits_neither_for_the_pipe_nor_for_later_records() {
    let folder = Folder::with_main(&format!("WHILE InputRoot.JSON.Data.n = 1 DO END WHILE; {DIVIDE}"));
    let mut child = folder.start("--records lines --jobs 3");
    let mut still_open = child.stdin.take().unwrap();
    still_open.write_all(numbered([0, 1]).as_bytes()).unwrap();
    finish(child).failed(1, &["record 1 at"]);
}

#[test]
fn threads_share_shared_variables() {
    let folder = Folder::with_main("BEGIN ATOMIC SET seen = seen + 1; SET OutputRoot.JSON.Data.n = seen; END;");
    folder.write("m.esql", format!("DECLARE seen SHARED INTEGER 0; {}", folder.read("m.esql")));
    let (input, ran) = (numbered(1..=2000), folder.write("i", numbered(1..=2000)).run("-i i --records lines --jobs 4"));
    let [expected, counted] = [&input, &ran.output].map(|text| text.lines().collect::<std::collections::BTreeSet<_>>());
    assert!(expected == counted);
}
