//! Undo history is discarded only when its copies are known to be gone.

use std::fs;
use std::os::unix::fs::symlink;

use deskmate_harness::home::Home;

#[test]
fn history_survives_while_its_directory_is_unreachable() {
    let home = Home::new().trusting("app");
    home.write("app/notes", "first");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    mcp.write("app/notes", "second").done();

    // A dangling link stands for a disk that is not mounted.
    let directory = home.paths().state.join("undo");
    fs::rename(&directory, home.path("unmounted")).unwrap();
    symlink(home.path("mounted"), &directory).unwrap();
    assert_eq!(mcp.write("app/notes", "third")["status"], "failed");
    assert_eq!(home.read("app/notes"), "second");

    let database = rusqlite::Connection::open(home.paths().database()).unwrap();
    assert_eq!(database.query_row("SELECT count(*) FROM changes", [], |row| row.get(0)), Ok(1));
}
