// Generated from the Rust types. To update it: UPDATE_TYPES=1 cargo test -p deskmate-tray --bins

export type Access = "granted" | "needed" | "not_asked";

export type AgentState = "missing" | "signed_out" | "ready";

export type AgentView = {
/**
 * What [`Setup::choose_agent`] takes, such as `claude-code`.
 */
name: string, title: string, state: AgentState,
/**
 * What was found, or else how to install it or sign in.
 */
detail: string, chosen: boolean,
/**
 * The setting that holds its API key, if it takes one.
 */
key_name: string | null, has_key: boolean, };

export type Answer = "approve" | "deny" | "always" | "trust";

export type Approval = { id: ApprovalId,
/**
 * Such as "Run a command" or "Create ~/notes.txt".
 */
title: string,
/**
 * Such as "Claude Desktop" or "Claude Code, for Telegram user 42".
 */
requester: string, folder: string, detail: Detail,
/**
 * Why the gate asks.
 */
reason: string,
/**
 * The answers on offer, in order. Approve and Deny are always the first two.
 */
choices: Array<Choice>,
/**
 * `None` for a question that blocks nothing, such as a missed job.
 */
expires_at: Timestamp | null, };

export type ApprovalId = string;

export type BadSetting = { key: string, value: string, };

export type BotView = { "state": "unset" } | { "state": "working", username: string, } | { "state": "failing", problem: string, };

export type Check = {
/**
 * Such as "Telegram". A later report with the same name replaces this one.
 */
name: string, condition: Condition, detail: string, cure: string | null, };

export type Choice = { answer: Answer,
/**
 * The button's text, such as "Trust this folder: ~/app".
 */
label: string,
/**
 * The exact grant that this answer would leave, to be shown on the card.
 */
grants: string | null, };

export type Claimant = {
/**
 * Such as `telegram:42`.
 */
entry: string,
/**
 * Chosen by the claimant, so it proves nothing.
 */
name: string, };

export type ClientSeen = { name: string, last_call: Timestamp, };

export type Condition = "good" | "off" | "bad";

export type Connection = { state: ConnectionState,
/**
 * A sentence, with the cure where there is a fault.
 */
detail: string, config_file: string, };

export type ConnectionState = "not_installed" | "not_connected" | "connected" | "outdated" | "unreadable";

export type Connections = { claude_desktop: Connection, snippets: Array<Snippet>,
/**
 * Why no client can be given the program's path. `snippets` is then empty.
 */
location_error: string | null, tunnel_id: string | null, };

export type CronCommand = "run_now" | "pause" | "resume";

export type CronList = { jobs: Array<CronSummary>,
/**
 * Each bad entry, unconfirmed file or schedule that node-cron read differently.
 */
problems: Array<string>, };

export type CronRun = { at: Timestamp,
/**
 * RFC 3339, in the job's own time zone.
 */
local_time: string, result: RunResult, output: string, };

export type CronState = "scheduled" | "running" | "paused" | "disabled";

export type CronSummary = { name: string, description: string | null, schedule: string, schedule_in_words: string, timezone: string, action: string, state: CronState,
/**
 * RFC 3339, in the job's own time zone.
 */
next_run: string | null,
/**
 * The latest runs, newest first.
 */
history: Array<CronRun>, };

export type Detail = { "kind": "command", "text": string } | { "kind": "diff", "text": string } | { "kind": "text", "text": string };

export type Disk = { mount: string, usage: Usage, };

export type EntryState = "waiting" | "running" | "done" | "failed" | "denied" | "unknown";

export type Field = { key: string, group: string, label: string, help: string, kind: FieldKind,
/**
 * The saved value, or the default. Always empty for a secret.
 */
value: string,
/**
 * `None` when it is not set. With `environment`, a saved value has no effect.
 */
source: Source | null, };

export type FieldKind = { "type": "text" } | { "type": "secret" } | { "type": "number" } | { "type": "switch" } | { "type": "folder" } | { "type": "folders" } | { "type": "choice", "choices": Array<string> };

export type FolderView = {
/**
 * Such as `~/Documents`.
 */
path: string,
/**
 * Reading what is in it asks first.
 */
protected: boolean, };

export type FoldersView = { working: string,
/**
 * Each folder that is protected, or whose protection was lifted.
 */
folders: Array<FolderView>, };

export type GrantId = string;

export type GrantSummary = { id: GrantId,
/**
 * Such as "Always run `npm run build` in ~/app".
 */
description: string, expires_at: Timestamp | null, };

export type Health = {
/**
 * No check is bad.
 */
healthy: boolean, cpu_percent: number, memory: Usage, disks: Array<Disk>, checks: Array<Check>, clients: Array<ClientSeen>, };

export type Invitation = { link: string,
/**
 * The link as a black-on-white QR code.
 */
qr_svg: string,
/**
 * For typing by hand, as `/start <code>`.
 */
code: string, expires_at: Timestamp, };

export type JournalEntry = { id: number, at: Timestamp, requester: string,
/**
 * `read`, `write`, `edit`, `bash`, `screenshot`, `send_file`, `run_skill` or `undo`.
 */
action: string,
/**
 * The path, the command or the skill's name.
 */
subject: string, folder: string,
/**
 * What decided it: a rule, a grant or a person.
 */
decision: string, state: EntryState,
/**
 * How it ended, such as "exit code 0" or "outcome unknown".
 */
outcome: string, };

export type JournalQuery = {
/**
 * Only entries that contain this text, in any letter case.
 */
search: string | null,
/**
 * Only entries with a smaller id.
 */
before: number | null, limit: number, };

export type Overview = { "state": "starting" } | { "state": "running", phase: Phase, pending_approvals: number, approvals_off: boolean, starts_at_login: boolean, version: string, } | { "state": "failed", problem: string, setting: BadSetting | null, };

export type Permission = "screen_recording" | "accessibility" | "full_disk_access" | "automation" | "folders" | "login_item";

export type PersonView = {
/**
 * Such as `telegram:42`, or `telegram:*` for anyone as a guest.
 */
entry: string,
/**
 * Known for people who were paired here.
 */
name: string | null, };

export type Phase = "idle" | "working" | "waiting" | "paused" | "trouble";

export type Progress = { step: Step,
/**
 * Such as `~/.config/deskmate/.env`.
 */
settings_file: string, has_settings_file: boolean,
/**
 * The names of the secrets that the file holds in plain text, as Deskmate 0.4.1 left them.
 */
secrets_in_file: Array<string>, };

export type RunResult = "running" | "succeeded" | "failed" | "missed" | "skipped" | "unknown";

export type Sample = { at: Timestamp, cpu: number, memory: number, disk: number, };

export type Saved = {
/**
 * What the user must be told: that a secret went in the file, or that a value is overridden.
 */
notes: Array<string>, };

export type Snippet = {
/**
 * What `deskmate connect` takes, such as `claude-code`.
 */
client: string, title: string,
/**
 * Where the text goes.
 */
instruction: string, text: string, };

export type Source = "environment" | "file" | "keychain";

export type Step = "welcome" | "agent" | "telegram" | "permissions" | "connections" | "startup" | "done";

export type Timestamp = number;

export type Trial = {
/**
 * It was approved, and ran.
 */
ran: boolean, detail: string, };

export type Usage = { used_bytes: number, total_bytes: number,
/**
 * Less than the difference where a file system keeps blocks in reserve.
 */
available_bytes: number, };
