//! Health, the journal, grants and jobs.

use deskmate_protocol::{
    Control, CronCommand, CronList, GrantId, GrantSummary, Health, JournalEntry, JournalQuery,
    Sample,
};
use tauri::async_runtime::spawn_blocking;
use tauri::command;

use super::{Hosted, Result};

#[command]
pub async fn get_health(hosting: Hosted<'_>) -> Result<Health> {
    Ok(hosting.host()?.engine().health().await?)
}

#[command]
pub async fn list_samples(hosting: Hosted<'_>) -> Result<Vec<Sample>> {
    Ok(hosting.host()?.engine().samples())
}

#[command]
pub async fn list_activity(hosting: Hosted<'_>, query: JournalQuery) -> Result<Vec<JournalEntry>> {
    let (host, paths) = (hosting.host()?, &hosting.environment.paths);
    let mut entries = spawn_blocking(move || host.engine().activity(&query)).await??;
    for entry in &mut entries {
        entry.folder = paths.shorten(entry.folder.as_ref());
        if entry.action != "bash" {
            entry.subject = paths.shorten(entry.subject.as_ref());
        }
    }
    Ok(entries)
}

#[command]
pub async fn undo_change(hosting: Hosted<'_>) -> Result<String> {
    Ok(hosting.host()?.engine().undo("Desktop".to_owned()).await?)
}

#[command]
pub async fn list_grants(hosting: Hosted<'_>) -> Result<Vec<GrantSummary>> {
    Ok(hosting.host()?.engine().grants().await?)
}

#[command]
pub async fn revoke_grant(hosting: Hosted<'_>, id: GrantId) -> Result<()> {
    Ok(hosting.host()?.engine().revoke(id).await?)
}

#[command]
pub async fn list_jobs(hosting: Hosted<'_>) -> Result<CronList> {
    Ok(hosting.host()?.engine().cron_jobs().await?)
}

#[command]
pub async fn command_job(hosting: Hosted<'_>, name: String, command: CronCommand) -> Result<()> {
    Ok(hosting.host()?.engine().command_cron_job(name, command).await?)
}

#[command]
pub async fn set_paused(hosting: Hosted<'_>, paused: bool) -> Result<()> {
    Ok(hosting.set_paused(paused).await?)
}
