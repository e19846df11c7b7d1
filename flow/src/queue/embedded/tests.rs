use esql_runtime::Bytes;
use tempfile::TempDir;

use super::*;
use crate::queue::{Browse, Destination, Get, Header, Message, Property, Selector, now_millis};

struct Fixture {
    folder: TempDir,
    store: Embedded,
}

impl Fixture {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { store: Embedded::open(folder.path()).unwrap(), folder }
    }

    fn session(&self, transacted: bool) -> Box<dyn Session> {
        self.store.session(transacted).unwrap()
    }

    fn put(&self, to: &Destination, body: &str, header: Header) {
        self.session(false).put(to, Message { header, ..message(body) }).unwrap();
    }

    fn drain(&self, from: &Destination, request: &Get) -> Vec<String> {
        let mut session = self.session(true);
        let bodies = std::iter::from_fn(|| next(&mut *session, from, request)).collect();
        session.commit().unwrap();
        bodies
    }

    fn body_files(&self) -> usize {
        fs::read_dir(self.folder.path().join("queues/bodies")).unwrap().count()
    }

    fn rows(&self) -> usize {
        self.store.0.database.read(|it| database::rows::<(i64,)>(it, "SELECT id FROM messages", [])).unwrap().len()
    }
}

fn queue() -> Destination {
    Destination::queue("Q")
}

fn message(body: &str) -> Message {
    Message { header: Header::default(), body: Bytes::from(body.as_bytes()).into() }
}

fn with_property(name: &str, value: &str) -> Header {
    Header { properties: vec![(name.into(), Property::Text(value.into()))], ..Header::default() }
}

fn next(session: &mut dyn Session, from: &Destination, request: &Get) -> Option<String> {
    session.get(from, request).unwrap().map(|got| String::from_utf8(got.body.to_bytes().unwrap().to_vec()).unwrap())
}

#[test]
fn messages_come_by_priority_then_age_and_not_once_expired() {
    let it = Fixture::new();
    for (body, priority, expires) in [("a", 0, None), ("b", 5, None), ("gone", 9, Some(now_millis())), ("c", 5, None)] {
        it.put(&queue(), body, Header { priority, expires, ..Header::default() });
    }
    assert_eq!(it.session(false).depth("Q").unwrap(), 3);
    assert_eq!(it.drain(&queue(), &Get { browse: Some(Browse::Next), ..Get::default() }), ["b", "c", "a"]);
    assert_eq!(it.drain(&queue(), &Get::default()), ["b", "c", "a"]);
    assert_eq!(it.rows(), 0);
}

#[test]
fn gets_and_puts_commit_or_roll_back_together() {
    let (it, out) = (Fixture::new(), Destination::queue("OUT"));
    it.put(&queue(), "in", Header::default());
    let mut session = it.session(true);
    for backouts in 0..3 {
        session.rollback().unwrap();
        assert_eq!(session.get(&queue(), &Get::default()).unwrap().unwrap().header.backout_count, backouts);
        session.put(&out, message("out")).unwrap();
        assert!(it.drain(&queue(), &Get::default()).is_empty() && it.drain(&out, &Get::default()).is_empty());
    }
    session.commit().unwrap();
    assert_eq!(it.drain(&out, &Get::default()), ["out"]);
    assert_eq!(it.rows(), 0);
}

#[test]
fn a_get_matches_ids_whatever_their_padding_and_selectors_however_far_they_look() {
    let it = Fixture::new();
    let mut session = it.session(true);
    (0..600).for_each(|_| drop(session.put(&queue(), message("other")).unwrap()));
    let message_id = session.put(&queue(), message("by id")).unwrap();
    session.commit().unwrap();
    it.put(&queue(), "correlated", Header { correlation_id: b"abc\0\0".to_vec(), ..Header::default() });
    it.put(&queue(), "selected", with_property("colour", "red"));
    it.put(&queue(), "later", Header { due: Some(now_millis() + 1_000_000), ..Header::default() });
    it.put(&queue(), "due", Header { due: Some(now_millis()), ..Header::default() });
    it.put(&queue(), "overdue", Header { due: Some(1), ..Header::default() });
    let found = |request| it.drain(&queue(), &request);
    assert_eq!(found(Get { message_id, ..Get::default() }), ["by id"]);
    assert_eq!(found(Get { correlation_id: b"abc".to_vec(), ..Get::default() }), ["correlated"]);
    assert_eq!(found(Get { selector: Selector::parse("colour = 'red'").ok(), ..Get::default() }), ["selected"]);
    assert_eq!(found(Get { only_due: true, ..Get::default() }), ["overdue", "due"]);
}

#[test]
fn a_long_run_of_gets_also_finds_what_arrives_ahead_of_it() {
    let it = Fixture::new();
    let mut session = it.session(true);
    (0..100).for_each(|_| drop(session.put(&queue(), message("early")).unwrap()));
    session.commit().unwrap();
    (0..100).for_each(|_| assert_eq!(next(&mut *session, &queue(), &Get::default()).unwrap(), "early"));
    it.put(&queue(), "urgent", Header { priority: 9, ..Header::default() });
    assert_eq!(next(&mut *session, &queue(), &Get::default()).unwrap(), "urgent");
}

#[test]
fn staged_puts_are_unseen_until_the_commit_and_keep_their_order() {
    let it = Fixture::new();
    let bodies: Vec<_> = (0..50).map(|number| format!("{number:60000}")).collect();
    let mut session = it.session(true);
    for commits in [false, true] {
        bodies.iter().for_each(|body| drop(session.put(&queue(), message(body)).unwrap()));
        it.put(&queue(), "meanwhile", Header::default());
        assert!(it.rows() > 30);
        assert_eq!(it.session(false).depth("Q").unwrap(), 1);
        assert_eq!(it.drain(&queue(), &Get::default()), ["meanwhile"]);
        if commits {
            session.commit().unwrap()
        } else {
            session.rollback().unwrap()
        }
        assert_eq!(it.rows(), if commits { 50 } else { 0 });
    }
    assert!(it.drain(&queue(), &Get::default()) == bodies);
}

#[test]
#[cfg_attr(windows, ignore = "it feigns the death by removing a file that is open")]
fn what_a_dead_process_held_is_recovered_and_counts_as_a_backout() {
    let it = Fixture::new();
    it.put(&queue(), "in", Header::default());
    let other = Embedded::open(it.folder.path()).unwrap();
    let mut session = other.session(true).unwrap();
    session.get(&queue(), &Get::default()).unwrap().unwrap();
    let temporary = session.temporary_queue().unwrap();
    it.put(&temporary, "reply", Header::default());
    for len in [2 << 20, 1 << 20] {
        session.put(&queue(), message(&"x".repeat(len))).unwrap();
    }
    assert!(it.drain(&queue(), &Get::default()).is_empty());
    assert_eq!((it.rows(), it.body_files()), (4, 1));
    std::mem::forget(session);
    fs::remove_file(it.folder.path().join("queues/owners").join(&*other.0.owner.name)).unwrap();
    let waiting = Get { wait: Duration::from_secs(60), ..Get::default() };
    let header = it.session(false).get(&queue(), &waiting).unwrap().unwrap().header;
    assert_eq!((header.backout_count, header.interruptions), (1, 1));
    assert_eq!((it.rows(), it.body_files()), (0, 0));
    assert_eq!(it.session(false).put(&temporary, message("late")).unwrap_err().reason, Error::UNKNOWN_QUEUE);
}

#[test]
fn each_subscription_gets_its_copy_and_only_a_durable_one_outlasts_its_session() {
    let (it, topic) = (Fixture::new(), Destination::Topic("news".into()));
    let red = Get { subscription: Some("red".into()), selector: Selector::parse("c = 'r'").ok(), ..Get::default() };
    let mut passing = it.session(false);
    assert!(it.drain(&topic, &red).is_empty() && next(&mut *passing, &topic, &Get::default()).is_none());
    let large = "r".repeat(3 << 20);
    it.put(&topic, &large, with_property("c", "r"));
    it.put(&topic, "blue", with_property("c", "b"));
    assert!(next(&mut *passing, &topic, &Get::default()).unwrap() == large);
    drop(passing);
    assert_eq!((it.rows(), it.body_files()), (1, 1));
    assert!(it.drain(&topic, &red) == [large]);
    assert_eq!(it.body_files(), 0);
}

#[test]
fn a_message_group_goes_to_one_session_at_a_time() {
    let it = Fixture::new();
    for body in ["a1", "a2", "b1"] {
        it.put(&queue(), body, with_property("JMSXGroupID", &body[..1]));
    }
    let mut first = it.session(true);
    assert_eq!(next(&mut *first, &queue(), &Get::default()).unwrap(), "a1");
    assert_eq!(it.drain(&queue(), &Get::default()), ["b1"]);
    first.rollback().unwrap();
    assert_eq!(it.drain(&queue(), &Get::default()), ["a1", "a2"]);
}

#[test]
fn threads_that_commit_together_move_each_message_once() {
    let (it, out) = (Fixture::new(), Destination::queue("OUT"));
    let waiting = Get { wait: Duration::from_secs(60), ..Get::default() };
    let bodies: Vec<_> = (0..80).map(|number| format!("{number:02}")).collect();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let mut session = it.session(true);
                for _ in 0..10 {
                    let got = session.get(&queue(), &waiting).unwrap().unwrap();
                    session.put(&out, got).and_then(|_| session.commit()).unwrap();
                }
            });
        }
        bodies.iter().for_each(|body| it.put(&queue(), body, Header::default()));
    });
    let mut moved = it.drain(&out, &Get::default());
    moved.sort();
    assert_eq!(moved, bodies);
}

#[test]
fn a_full_store_refuses_the_commit_and_keeps_the_input() {
    let it = Fixture::new();
    it.put(&queue(), "in", Header::default());
    let limit = |pages: u32| {
        let set =
            move |connection: &rusqlite::Connection| Ok(connection.pragma_update(None, "max_page_count", pages)?);
        it.store.0.database.write(database::Durability::Written, set).unwrap();
    };
    limit(100);
    let mut session = it.session(true);
    session.get(&queue(), &Get::default()).unwrap().unwrap();
    let put = |session: &mut dyn Session| session.put(&queue(), message(&"x".repeat(600_000)));
    put(&mut *session).unwrap();
    assert_eq!(put(&mut *session).unwrap_err().reason, Error::NO_SPACE);
    limit(100_000);
    // The first put went down with the second, so the rest must not commit without it.
    assert_eq!(session.commit().unwrap_err().reason, Error::NO_SPACE);
    assert_eq!(session.get(&queue(), &Get::default()).unwrap().unwrap().header.backout_count, 0);
}

#[test]
fn a_newer_format_is_refused() {
    let Fixture { folder, .. } = Fixture::new();
    let connection = rusqlite::Connection::open(folder.path().join("queues/queues.db")).unwrap();
    connection.pragma_update(None, "user_version", database::FORMAT_VERSION + 1).unwrap();
    assert!(Embedded::open(folder.path()).err().unwrap().text.contains("format 2"));
}

#[test]
fn a_browse_can_see_what_another_session_has_taken() {
    let (fixture, queue) = (Fixture::new(), Destination::queue("Q"));
    fixture.put(&queue, "a", Header::default());
    let (mut taker, mut other) = (fixture.session(true), fixture.session(true));
    assert_eq!(next(&mut *taker, &queue, &Get::default()).as_deref(), Some("a"));
    let browse = |sees_taken| Get { browse: Some(Browse::First), sees_taken, ..Get::default() };
    assert_eq!(next(&mut *other, &queue, &browse(true)).as_deref(), Some("a"));
    assert_eq!(next(&mut *other, &queue, &browse(false)), None);
    assert_eq!(next(&mut *other, &queue, &Get { browse: None, ..browse(true) }), None);
    assert_eq!(next(&mut *taker, &queue, &browse(true)), None);
}
