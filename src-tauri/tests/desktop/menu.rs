//! The tray's icon and menu, read and clicked over D-Bus as a panel would.

use deskmate_harness::desktop::{MAIN, POPUP, Process, Session};
use deskmate_harness::home::{Home, wait_for, wait_until};
use serde_json::json;

const ITEM: &str = "/org/ayatana/NotificationItem/tray_icon_tray_app_main";

struct Menu<'a> {
    session: &'a Session,
    bus_name: String,
}

impl<'a> Menu<'a> {
    fn of(session: &'a Session, tray: &Process) -> Self {
        let pid = format!(" {},", tray.0.id());
        wait_for("the tray's menu", || {
            let names = session.ask_bus("ListNames", &[]);
            names
                .split('\'')
                .filter(|name| name.starts_with(':'))
                .filter(|name| {
                    session.ask_bus("GetConnectionUnixProcessID", &[name]).contains(&pid)
                })
                .map(|name| Self { session, bus_name: name.to_owned() })
                .find(|menu| menu.item("Quit").is_some())
        })
    }

    fn call(&self, method: &str, arguments: &[&str]) -> String {
        let method = format!("com.canonical.dbusmenu.{method}");
        self.session.call(&self.bus_name, &format!("{ITEM}/Menu"), &method, arguments)
    }

    /// Items print as `<(7, {'label': <'Quit'>}, @av [])>`.
    fn item(&self, label: &str) -> Option<String> {
        let layout = self.call("GetLayout", &["0", "-1", "['label']"]);
        let item = layout.split("<(").find(|item| item.contains(&format!("<'{label}")))?;
        Some(item.split(',').next()?.to_owned())
    }

    fn expect(&self, label: &str) -> String {
        wait_for(label, || self.item(label))
    }

    /// The menu may be rebuilt between a look and a click, and then refuses the click.
    fn click(&self, label: &str) {
        wait_until(label, || {
            !self.call("Event", &[&self.expect(label), "clicked", "<0>", "0"]).is_empty()
        });
    }

    fn expect_icon(&self, name: &str) {
        let file = format!("{}/../icons/tray/{name}.png", env!("CARGO_MANIFEST_DIR"));
        let wanted = image::open(file).unwrap();
        wait_until(&format!("the {name} icon"), || {
            let file =
                format!("{}/{}.png", self.property("IconThemePath"), self.property("IconName"));
            image::open(file).is_ok_and(|shown| shown == wanted)
        });
    }

    fn property(&self, name: &str) -> String {
        let (get, item) = ("org.freedesktop.DBus.Properties.Get", "org.kde.StatusNotifierItem");
        let reply = self.session.call(&self.bus_name, ITEM, get, &[item, name]);
        reply.split('\'').nth(1).unwrap_or_default().to_owned()
    }
}

#[test]
fn the_icon_and_the_menu_follow_the_engine_and_steer_it() {
    let session = Session::full(Home::new()).set_up();
    let mut tray = session.tray();
    let menu = Menu::of(&session, &tray);
    menu.expect_icon("idle");

    let mut mcp = session.home.mcp();
    let call = mcp.begin("bash", json!({"command": "touch started; sleep 600"}));
    menu.expect_icon("waiting");
    wait_until("the popup", || session.has_window(POPUP));
    session.close_window(POPUP);
    menu.click("Run a command");
    wait_until("the popup to come back", || session.has_window(POPUP));
    session.choose_notification_action("Approve");
    menu.expect_icon("working");
    wait_until("the command to start", || session.home.path("started").exists());

    menu.click("Pause");
    assert_ne!(mcp.finish(call)["exit_code"], 0);
    menu.expect_icon("paused");
    mcp.bash("echo hi").refused("paused");
    menu.click("Resume");
    menu.expect("Deskmate is ready");
    mcp.bash("echo hi").done();
    drop(mcp);

    let login_item = session.home.path(".config/autostart/Deskmate.desktop");
    menu.click("Start at login");
    wait_until("the login item", || login_item.exists());
    menu.click("Start at login");
    wait_until("the login item to go", || !login_item.exists());

    menu.click("Open Deskmate");
    wait_until("the window", || session.has_window(MAIN));
    menu.call("Event", &[&menu.expect("Quit"), "clicked", "<0>", "0"]);
    assert!(wait_for("the app to quit", || tray.0.try_wait().unwrap()).success());
    assert!(!session.home.path(".deskmate/socket").exists());
}

#[test]
fn the_icon_and_the_menu_show_that_approvals_are_off() {
    let session = Session::full(Home::new().with("APPROVALS", "off")).set_up();
    let tray = session.tray();
    let menu = Menu::of(&session, &tray);
    menu.expect_icon("trouble");
    menu.click("Approvals are off");
    wait_until("the window", || session.has_window(MAIN));
}
