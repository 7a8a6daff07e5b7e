//! The disk fills at once, and the reserve keeps the chat usable.

use std::fs;
use std::path::PathBuf;

use deskmate_harness::home::{Home, wait_until};
use deskmate_harness::model::{Model, Step};
use deskmate_harness::telegram::{Fault, OWNER, Telegram};

use crate::disk::{self, Disk};

fn get_reserve_bytes(home: &Home) -> u64 {
    home.paths().state.join("reserve").metadata().map_or(0, |file| file.len())
}

/// Leaves no byte free once the reserve exists, and returns a file whose removal cures that.
fn fill_disk(home: &Home, disk: &Disk, engine: u32) -> PathBuf {
    assert!(disk.is_tmpfs(), "this test needs user namespaces");
    wait_until("the reserve", || get_reserve_bytes(home) == 32 << 20);
    let path = home.write("work/large", vec![0; 80 << 20]);
    disk.fill(engine, 0);
    path
}

#[test]
fn the_owner_is_told_and_cleans_up_from_the_chat() {
    disk::in_a_process_of_its_own(
        "full_disk::the_owner_is_told_and_cleans_up_from_the_chat",
        || {
            let (home, telegram, model) = (Home::new(), Telegram::start(), Model::start());
            let disk = Disk::under(&home.path(""));
            let home = telegram.configure(home.with_agents(&model));
            let (serve, owner) = (home.serve(), telegram.user(OWNER));
            let large_file = fill_disk(&home, &disk, serve.pid());
            assert!(owner.expect("Disks: needs attention").text.contains("reserve space"));

            model.on("inspect", [Step::bash("df -k .")]);
            owner.say("inspect");
            assert!(owner.expect("Result:").text.contains("tmpfs"));
            model.on("clean up", [Step::bash("rm work/large")]);
            owner.say("clean up");
            owner.tap(&owner.expect_button("Approve"), "Approve");
            owner.expect("Result:");
            assert!(!large_file.exists());
            wait_until("the reserve to be allocated again", || {
                get_reserve_bytes(&home) == 32 << 20
            });
            wait_until("the check to recover", || {
                !home.json(&["health", "--json"]).to_string().contains("reserve space")
            });
            serve.stop();
        },
    );
}

#[test]
fn an_answer_survives_a_crash() {
    disk::in_a_process_of_its_own("full_disk::an_answer_survives_a_crash", || {
        let (home, telegram, model) = (Home::new(), Telegram::start(), Model::start());
        let disk = Disk::under(&home.path(""));
        let home = telegram.configure(home.with_agents(&model));
        let (serve, owner) = (home.serve(), telegram.user(OWNER));
        model.on("question", [Step::say("The answer"), Step::Hold]);
        owner.say("question");
        model.request("question");
        fill_disk(&home, &disk, serve.pid());
        owner.expect("Disks: needs attention");
        disk.fill(serve.pid(), 0);

        telegram.fail("sendMessage", vec![Fault::Drop; 1000]);
        model.release();
        telegram.expect_call("sendMessage", "The answer");
        serve.crash();
        disk.fill(0, 0);
        telegram.fail("sendMessage", []);
        let serve = home.serve();
        owner.expect("The answer");
        serve.stop();
    });
}

#[test]
fn commands_are_journalled_and_sandboxed_while_released_space_is_taken_again() {
    let name =
        "full_disk::commands_are_journalled_and_sandboxed_while_released_space_is_taken_again";
    disk::in_a_process_of_its_own(name, || {
        let home = Home::new();
        let disk = Disk::under(&home.path(""));
        let home = home.trusting("work");
        fs::write(home.path("lines"), "b\na\n".repeat(10_000)).unwrap();
        let (serve, mut mcp) = (home.serve(), home.mcp());
        fill_disk(&home, &disk, serve.pid());
        // `tac` copies a pipe to a temporary file, and the trusted sandbox creates placeholders.
        assert_eq!(mcp.bash("cat lines | tac | wc -l").done()["stdout"], "20000\n");
        disk.fill(serve.pid(), 0);
        assert_eq!(mcp.bash("cd work && sh -c 'mktemp >/dev/null'").done()["exit_code"], 0);
        for _ in 0..20 {
            disk.fill(serve.pid(), 0);
            mcp.bash("df").done();
            mcp.read("lines").done();
        }
        assert!((1..8 << 20).contains(&get_reserve_bytes(&home)));
        assert_eq!(home.activity().iter().filter(|entry| entry["state"] == "done").count(), 42);
        serve.stop();
    });
}
