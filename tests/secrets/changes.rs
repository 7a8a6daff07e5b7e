//! A mask never replaces a secret in a file, and a request's diff shows none.

use serde_json::json;

use crate::fixtures::*;

#[test]
fn a_mask_is_never_stored() {
    let home = create_home().trusting("app");
    let original = format!("port: 80\ntoken: ghp_{TOKEN_BODY}\n");
    home.write("app/config.yml", &original);
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    let masked = mcp.read("config.yml")["content"].as_str().unwrap().replace("80", "90");

    mcp.write("config.yml", &masked).refused("stands for a secret");
    mcp.write("copy.yml", &masked).refused("stands for a secret");
    mcp.edit("config.yml", "port: 80\n", &masked).refused("stands for a secret");
    mcp.edit("config.yml", &masked.replace("90", "80"), &masked).refused("stands for a secret");
    mcp.bash(&format!("cat > config.yml <<'END'\n{masked}END")).refused("in place of a secret");
    assert_eq!(home.read("app/config.yml"), original);

    mcp.edit("config.yml", "port: 80\ntoken: ", "port: 90\ntoken: ").done();
    assert_eq!(home.read("app/config.yml"), original.replace("80", "90"));
}

#[test]
fn a_file_that_already_holds_the_marker_can_be_changed() {
    let home = create_home().trusting("app");
    home.write("app/guide.md", format!("You may see {MASK}.\n"));
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    mcp.edit("guide.md", &format!("see {MASK}"), &format!("get {MASK}")).done();
    mcp.write("guide.md", &format!("# Guide\n{MASK}\n")).done();
}

#[test]
fn a_diff_masks_the_files_secrets_and_shows_all_that_the_model_wrote() {
    let home = create_home();
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    let added = "PORT=9090\nURL=https://ann:new-password@db.test";
    let call =
        mcp.begin("edit", json!({"path": ".env", "old_text": "PORT=8080", "new_text": added}));
    let request = terminal.answer("y");
    assert!(request.contains(&format!("API_KEY={MASK}")), "{request}");
    assert!(request.contains("ann:new-password@") && !request.contains(PROJECT_SECRET));
    mcp.finish(call).done();
    assert!(home.read("app/.env").contains(PROJECT_SECRET));
}
