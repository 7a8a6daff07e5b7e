//! Turns a message into a prompt, fetching what was attached to it.

use deskmate_protocol::{ConversationToken, Image};

use crate::agents::Prompt;
use crate::hub::Hub;
use crate::text::clip;
use crate::{Attachment, Message, retry};

const PICTURE_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];

/// The strictest model takes 5 MB, counted after base64.
const MAX_PICTURE_BYTES: usize = 3_700_000;

const QUOTE_UNITS: usize = 2000;

/// A picture is both shown to the model and saved, so that it can be filed as well as described.
pub async fn prompt_for(
    hub: &Hub,
    token: &ConversationToken,
    message: &Message,
) -> Result<Prompt, String> {
    let mut lines = vec![message.text.clone()];
    if let Some(quote) = message.reply_to.as_ref().filter(|quote| !quote.text.is_empty()) {
        lines.push(format!("[In reply to this message: {:?}]", clip(&quote.text, QUOTE_UNITS)));
    }
    let mut images = Vec::new();
    for attachment @ Attachment { name, media_type, .. } in &message.attachments {
        let failed = |why: String| format!("I could not fetch {name}, so nothing was run. {why}");
        let channel = retry::channel_of(hub, &message.chat)?;
        let data = retry::briefly(|| channel.download(attachment)).await;
        let data = data.map_err(|error| failed(error.to_string()))?;
        let saved = hub.control().receive_file(token.clone(), name.clone(), data.clone()).await;
        let path =
            saved.map_err(|error| format!("{name} was not saved, so nothing was run. {error}"))?;
        lines.push(format!("[Attached, and saved as {} ]", path.display()));
        let picture = media_type.clone().filter(|kind| PICTURE_TYPES.contains(&kind.as_str()));
        if let Some(media_type) = picture.filter(|_| data.len() <= MAX_PICTURE_BYTES) {
            images.push(Image { media_type, data });
        }
    }
    Ok(Prompt { text: lines.join("\n\n").trim().to_owned(), images })
}
