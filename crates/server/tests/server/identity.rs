//! Tokens, and a proxy's word.

use cairn_server::TrustedProxy;
use reqwest::Method;
use serde_json::json;

use crate::client::Reply;
use crate::site::Site;

#[tokio::test]
async fn a_token_works_until_it_is_revoked_or_its_user_disabled() {
    let site = Site::start().await;
    let user = site.user("clerk").await;
    assert_eq!(user.get("/me").await.ok(), json!({"id": "clerk", "admin": false}));
    let listed = user.get("/users/clerk/tokens").await;
    assert!(!listed.text().contains(user.token.as_ref().unwrap()));
    for (disabled, status) in [(true, 401), (false, 200)] {
        site.admin.send(Method::PATCH, "/users/clerk", json!({"disabled": disabled})).await.ok();
        assert_eq!(user.get("/me").await.status, status);
    }
    user.delete(&format!("/users/clerk/tokens/{}", listed.each("tokens", "id")[0].as_str().unwrap())).await.ok();
    let refusal = user.get("/me").await;
    refusal.refused(401);
    assert_eq!(refusal.header("www-authenticate"), "Bearer");
}

async fn behind(proxy: &str) -> Site {
    let proxy = TrustedProxy { addresses: vec![proxy.parse().unwrap()], header: "x-forwarded-user".parse().unwrap() };
    Site::start_with(|server| server.with_identity(proxy)).await
}

async fn named(site: &Site, names: &[&str]) -> Reply {
    let request = site.admin.holding(None).request(Method::GET, "/me");
    Reply::to(names.iter().fold(request, |request, name| request.header("x-forwarded-user", *name))).await
}

#[tokio::test]
async fn only_the_named_proxy_is_believed() {
    named(&Site::start().await, &["admin"]).await.refused(401);
    named(&behind("127.0.0.2").await, &["admin"]).await.refused(401);

    let site = behind("127.0.0.1").await;
    site.user("clerk").await;
    assert_eq!(named(&site, &["Clerk"]).await.ok()["id"], "clerk");
    named(&site, &["unknown"]).await.refused(401);
    named(&site, &[]).await.refused(401);
    named(&site, &["admin", "clerk"]).await.refused(400);
}

#[tokio::test]
async fn another_site_cannot_act_through_a_signed_in_browser() {
    let site = behind("127.0.0.1").await;
    let item = site.admin.item().await.holding(None);
    for (fetch_site, status) in [("cross-site", 403), ("same-site", 403), ("same-origin", 204)] {
        let request = item.request(Method::PUT, "/watch").header("x-forwarded-user", "admin");
        assert_eq!(Reply::to(request.header("sec-fetch-site", fetch_site)).await.status, status);
    }
}
