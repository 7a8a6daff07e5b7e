//! Whom a lasting grant belongs to, and which requests offer one.

use deskmate_harness::home::Home;
use deskmate_harness::mcp::Mcp;
use serde_json::json;

#[test]
fn trust_and_always_belong_to_the_client_that_asked() {
    let home = Home::new();
    home.write("app/precious", "");
    home.write("other/readme", "");
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    for (command, key) in [("cd app && touch stamp", "t"), ("cd other && touch stamp", "a")] {
        let call = mcp.begin("bash", json!({"command": command}));
        terminal.answer(key);
        mcp.finish(call).done();
    }
    drop((mcp, terminal));

    let _serve = home.serve();
    let mut second = Mcp::spawn(home.command(&["mcp"])).initialize("Second client");
    second.bash("cd app && rm -rf ./*").refused("needs approval");
    second.write("app/precious", "lost").refused("needs approval");
    second.bash("cd other && touch stamp").refused("needs approval");
    home.mcp().bash("cd other && touch stamp").done();

    let explanation = home.json(&["explain", "--json", "cd other && touch stamp"]);
    assert_eq!(explanation["decision"], "asks");
    let expected = "For the client \"Test client\" it runs: always allowed in this folder";
    assert!(explanation["details"].as_array().unwrap().contains(&json!(expected)), "{explanation}");
}

#[test]
fn a_stored_grant_with_no_grantee_applies_to_all_unless_it_sends_input() {
    let home = Home::new();
    home.serve().stop();
    let database = rusqlite::Connection::open(home.paths().database()).unwrap();
    for (id, command) in [("1", "touch stamp"), ("2", "xdotool key Return")] {
        let grant = json!({"kind": "always", "command": command, "folder": home.path("")});
        let record = json!({"id": id, "grant": grant, "expires_at": null}).to_string();
        database.execute("INSERT INTO records VALUES ('grants', ?, ?)", [id, &record]).unwrap();
    }
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    mcp.bash("touch stamp").done();
    mcp.bash("xdotool key Return").refused("needs approval");
    assert_eq!(home.json(&["explain", "--json", "touch stamp"])["decision"], "runs");
}

#[test]
fn a_request_only_to_read_offers_no_trust() {
    let home = Home::new();
    home.write("Documents/work/plan", "text");
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    for (tool, arguments, offers_trust) in [
        ("read", json!({"path": "Documents/work/plan"}), false),
        ("bash", json!({"command": "cd Documents/work && cat plan"}), false),
        ("write", json!({"path": "Documents/work/plan", "content": ""}), true),
    ] {
        let call = mcp.begin(tool, arguments);
        let request = terminal.answer("n");
        assert_eq!(request.contains("trust:"), offers_trust, "{request}");
        mcp.finish(call).refused("denied");
    }
}

#[test]
fn explain_and_the_gate_share_one_size_limit() {
    let home = Home::new();
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    // Linux limits each argument to 128 KiB, so the command is passed in two.
    let half = "x".repeat(64 << 10);
    let explanation = home.json(&["explain", "--json", "echo", &half, &half]);
    assert_eq!(explanation["decision"], "refused");
    mcp.bash(&format!("echo {half} {half}")).refused(explanation["reason"].as_str().unwrap());
}
