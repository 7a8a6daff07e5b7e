//! The requests that change which folder, agent or conversation the chat is in.

use super::Worker;
use crate::Text;

impl Worker {
    pub(super) async fn change_folder(&mut self, text: &str) -> Result<(), String> {
        let from = self.session().folder.clone();
        let folder = self.hub.control().find_folder(text.to_owned(), from).await;
        let folder = folder.map_err(|error| error.0)?;
        let news = Text::from("Now working in ").code(&folder.to_string_lossy());
        let session = self.session();
        session.untold_folder = session.id.is_some().then(|| folder.clone());
        session.folder = Some(folder);
        self.close_agent().await;
        self.announce(news).await
    }

    pub(super) async fn change_agent(&mut self, name: &str) -> Result<(), String> {
        let provider = self.hub.provider(name)?;
        if self.session().agent == provider.name() {
            return self
                .announce(format!("{} already answers here.", provider.title()).into())
                .await;
        }
        let default_agent = self.hub.default_agent();
        self.history().choose_agent(provider.name(), &default_agent);
        self.announce(
            format!("{} answers from now on, in a new conversation.", provider.title()).into(),
        )
        .await
    }

    pub(super) async fn resume(&mut self, number: &str) -> Result<(), String> {
        let default_agent = self.hub.default_agent();
        let now = self.hub.get_time(&self.chat);
        let reopened = number
            .parse()
            .ok()
            .and_then(|number| self.history().reopen(number, &default_agent, now).cloned());
        let session = reopened.ok_or("That is not an earlier conversation. /resume lists them.")?;
        self.announce(format!("Back in “{}”.", session.title.unwrap_or_default()).into()).await
    }

    /// The change is made and stored before it is told of.
    async fn announce(&mut self, news: Text) -> Result<(), String> {
        self.align().await?;
        self.save().await;
        self.hub.say(&self.chat, news).await;
        Ok(())
    }
}
