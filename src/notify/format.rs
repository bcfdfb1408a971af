//! The body of a message in each format.
//!
//! A message quotes containers and manifests. So each format has it in a field that its service shows as
//! plain text, where nothing can mention a channel or become a link.

use serde_json::{Value, json};

use crate::api::{Message, MessageFormat, Topic};
use crate::text;

/// Slack refuses a text object of more than 3,000 characters.
const MAX_PARAGRAPH: usize = 2000;

/// Returns the content type too.
pub fn render(format: MessageFormat, message: &Message) -> (&'static str, String) {
    let (content_type, body) = match format {
        MessageFormat::Slack => ("application/json", slack(message)),
        MessageFormat::Teams => ("application/json", teams(message)),
        MessageFormat::CloudEvents => (
            "application/cloudevents+json; charset=utf-8",
            cloud_event(message),
        ),
    };
    (content_type, body.to_string())
}

/// It has only Kubernetes' names in it, which no service takes for markup.
fn headline(message: &Message) -> String {
    let news = match message.event {
        Topic::Started => "has started to roll out",
        Topic::AwaitingApproval => "waits for approval",
        Topic::Blocked => "is blocked",
        Topic::Complete => "is rolled out",
        Topic::Failed => "has failed to roll out",
        Topic::Cancelled => "was cancelled",
        Topic::Degraded => "is down",
        Topic::Trial => "can reach this receiver",
    };
    let revision = message
        .revision
        .map(|it| format!(" (revision {it})"))
        .unwrap_or_default();
    format!(
        "{} in {}{revision} {news}",
        message.workload, message.namespace
    )
}

fn paragraphs(message: &Message) -> Vec<String> {
    let images =
        (!message.images.is_empty()).then(|| format!("Images: {}", message.images.join(", ")));
    let all = [
        Some(message.text.clone()),
        images,
        Some(format!("Next: {}", message.command)),
    ];
    all.into_iter()
        .flatten()
        .map(|it| text::line(&it, MAX_PARAGRAPH))
        .filter(|it| !it.is_empty())
        .collect()
}

fn slack(message: &Message) -> Value {
    // Slack takes these three for the start of a mention or a link, and decodes them for display.
    let escaped = |text: &str| {
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    };
    let section = |text: Value| json!({"type": "section", "text": text});
    let plain = |it: &String| {
        section(
            json!({"type": "plain_text", "emoji": false, "text": text::line(&escaped(it), 3000)}),
        )
    };
    let title = section(
        json!({"type": "mrkdwn", "verbatim": true, "text": format!("*{}*", headline(message))}),
    );
    let blocks = [vec![title], paragraphs(message).iter().map(plain).collect()].concat();
    json!({"text": headline(message), "blocks": blocks})
}

/// An Adaptive Card. Its TextBlock would read Markdown, and its TextRun does not.
fn teams(message: &Message) -> Value {
    let block = |text: &String, weight| json!({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, "weight": weight}]});
    let body = [
        vec![block(&headline(message), "bolder")],
        paragraphs(message)
            .iter()
            .map(|it| block(it, "default"))
            .collect(),
    ]
    .concat();
    let card = json!({"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2", "body": body});
    json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}]})
}

/// In the structured mode of CloudEvents 1.0.
fn cloud_event(message: &Message) -> Value {
    json!({
        "specversion": "1.0",
        "id": message.id,
        "source": format!("/namespaces/{}/{}", message.namespace, message.workload),
        "type": format!("dev.rolloutd.{}", message.event),
        "time": message.time,
        "datacontenttype": "application/json",
        "data": message,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "<!channel> <at>all</at> [a](https://a.test) &";

    fn body(format: MessageFormat, text: &str) -> Value {
        let message = json!({
            "id": "uid-1", "time": "2027-01-01T00:00:00Z", "event": "Failed", "namespace": "shop",
            "workload": "deployment/web", "revision": 2, "images": ["shop:2"], "text": text,
            "command": "rolloutd -n shop status deploy/web",
        });
        serde_json::from_str(&render(format, &serde_json::from_value(message).unwrap()).1).unwrap()
    }

    #[test]
    fn slack_gets_users_text_escaped_in_a_plain_text_object_within_its_limit() {
        let sent = body(MessageFormat::Slack, HOSTILE);
        assert_eq!(
            sent["text"],
            "deployment/web in shop (revision 2) has failed to roll out"
        );
        let text = "&lt;!channel&gt; &lt;at&gt;all&lt;/at&gt; [a](https://a.test) &amp;";
        assert_eq!(
            sent["blocks"][1]["text"],
            json!({"type": "plain_text", "emoji": false, "text": text})
        );
        assert_eq!(
            sent["blocks"][3]["text"]["text"],
            "Next: rolloutd -n shop status deploy/web"
        );

        let long = body(MessageFormat::Slack, &"&".repeat(1000));
        assert!(
            long["blocks"][1]["text"]["text"]
                .as_str()
                .unwrap()
                .chars()
                .count()
                <= 3000
        );
    }

    #[test]
    fn teams_gets_users_text_in_a_text_run_and_no_entity_that_could_make_a_mention() {
        let card = &body(MessageFormat::Teams, HOSTILE)["attachments"][0]["content"];
        assert_eq!(
            card["body"][1]["inlines"],
            json!([{"type": "TextRun", "text": HOSTILE, "weight": "default"}])
        );
        assert_eq!(card["body"][2]["inlines"][0]["text"], "Images: shop:2");
        assert_eq!(card["msteams"], Value::Null);
    }

    #[test]
    fn a_cloud_event_has_the_required_attributes_and_the_message_as_its_data() {
        let sent = body(MessageFormat::CloudEvents, HOSTILE);
        let attributes =
            ["specversion", "id", "source", "type"].map(|it| sent[it].as_str().unwrap());
        assert_eq!(
            attributes,
            [
                "1.0",
                "uid-1",
                "/namespaces/shop/deployment/web",
                "dev.rolloutd.Failed"
            ]
        );
        assert_eq!(sent["data"]["text"], HOSTILE);
    }
}
