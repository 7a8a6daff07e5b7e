//! Starting, starting again, restarting and failing to start.

use deskmate_harness::desktop::{MAIN, Session};
use deskmate_harness::home::{Home, wait_until};

use crate::webdriver::{Driver, ENTER};

#[test]
fn with_no_display_it_names_the_way_to_run_without_one() {
    for home in [Home::new(), Home::new().with("DISPLAY", ":4999")] {
        let output = home.spawnable(home.tray_program()).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("deskmate serve"), "{output:?}");
    }
}

#[test]
fn a_second_launch_opens_the_window_even_with_no_session_bus() {
    let session = Session::bare(Home::new()).with_window_manager().set_up();
    let tray = session.tray();
    let has_webview = || {
        let children = session.run("ps", &["-o", "comm=", "--ppid", &tray.0.id().to_string()]);
        children.contains("WebKit")
    };
    assert!(!session.has_window(MAIN) && !has_webview());
    for _ in 0..2 {
        assert!(session.home.spawnable(session.home.tray_program()).status().unwrap().success());
        wait_until("the window", || session.has_window(MAIN) && has_webview());
        session.close_window(MAIN);
        wait_until("the webview to go", || !has_webview());
        assert_eq!(session.home.engine_pid(), Some(tray.0.id()));
    }
}

#[test]
fn it_takes_over_from_serve_and_restarts_in_place() {
    let session = Session::bare(Home::new()).set_up();
    let _serve = session.home.serve();
    let tray = session.tray();
    let status = || session.home.json(&["status", "--json"]);
    let started_at = status()["started_at"].take();
    assert!(session.home.run(&["restart"]).status.success());
    wait_until("the desktop to approve again", || status()["approvers"][0] == "desktop");
    assert_ne!(status()["started_at"], started_at);
    assert_eq!(status()["pid"], tray.0.id());
}

#[test]
fn a_bad_setting_is_corrected_in_the_window() {
    let session = Session::full(Home::new()).set_up();
    session.home.write(".config/deskmate/.env", "# Mine\nAGENT_PROVIDER=claud\n");
    let page = Driver::start(&session);
    page.expect("AGENT_PROVIDER is \"claud\"");
    page.fill("AGENT_PROVIDER", &format!("codex{ENTER}"));
    page.expect("Memory");
    assert_eq!(session.home.read(".config/deskmate/.env"), "# Mine\nAGENT_PROVIDER=codex\n");
}

#[test]
fn an_app_image_passes_a_subcommand_to_the_cli() {
    let home = Home::new();
    let mount_point = home.program.parent().unwrap().to_owned();
    let home = home.with("APPDIR", mount_point).with("APPIMAGE", "/opt/Deskmate.AppImage");
    let output = home.spawnable(home.tray_program()).args(["connect", "codex"]).output().unwrap();
    assert_eq!(output.stdout, b"codex mcp add deskmate -- /opt/Deskmate.AppImage mcp\n");
}
