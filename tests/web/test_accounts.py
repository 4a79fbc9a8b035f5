import logging
import re

import pytest
from django.core.management import call_command
from django.test import Client
from serving import PASSWORD

from canter.errors import InputError
from canter.web import throttling
from canter.web.models import Token, User

NEW_PASSWORD = {"new_password1": "another-gait-42", "new_password2": "another-gait-42"}


def sign_up(name, client=None, **options):
    fields = {"username": name, "password1": PASSWORD, "password2": PASSWORD}
    return (client or Client()).post("/sign-up/", fields, **options)


def sign_in(name, password=PASSWORD, path="/sign-in/", **options):
    return Client().post(path, {"username": name, "password": password}, **options)


def test_on_loopback_a_new_account_works_at_once_and_the_first_administers(site):
    client = Client()
    assert b"Train your first robot" in sign_up("first", client, follow=True).content
    sign_up("second")
    assert dict(User.objects.values_list("username", "is_staff")) == {
        "first": True,
        "second": False,
    }
    client.post("/sign-out/")
    assert client.get("/runs/").status_code == 302


@pytest.mark.parametrize(
    ("choices", "headers"),
    [
        ({"host": "0.0.0.0"}, {}),
        ({"url": "https://canter.example.org"}, {}),
        ({}, {"X-Forwarded-For": "192.0.2.7"}),
        ({}, {"Forwarded": "for=192.0.2.7"}),
    ],
)
def test_a_shared_server_waits_for_approval_even_of_its_first_account(site, choices, headers):
    site(**choices)
    assert b"Waiting for approval" in sign_up("first", headers=headers).content
    assert not User.objects.get().is_staff
    assert b"is waiting for an administrator" in sign_in("first").content
    assert b"is waiting for an administrator" not in sign_in("first", "wrong").content
    call_command("approve", "First", "--admin")
    assert sign_in("first").status_code == 302 and User.objects.get().is_staff


def test_approving_nobody_says_so(site):
    with pytest.raises(InputError, match="no account named 'nobody'"):
        call_command("approve", "nobody")


def test_names_ignore_letter_case(site):
    sign_up("Rider")
    assert b"already exists" in sign_up("RIDER").content
    assert sign_in(" rIder ").status_code == 302


def test_a_weak_password_is_refused_beside_its_field(site):
    fields = {"username": "rider", "password1": "password", "password2": "password"}
    assert re.search(
        r'password2_error"[^>]*>[^<]*too common', Client().post("/sign-up/", fields).text
    )


def test_signing_in_leads_only_to_this_site(owner):
    assert sign_in("owner", path="/sign-in/?next=/runs/").url == "/runs/"
    assert sign_in("owner", path="/sign-in/?next=//elsewhere.example/").url == "/"


def test_wrong_passwords_lock_out_that_address_only(owner):
    codes = [sign_in(name, "wrong").status_code for name in ("owner", "Owner", "OWNER") * 2]
    assert codes == [200] * 4 + [429] * 2
    assert sign_in("owner").status_code == 429
    assert sign_in("owner", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 429
    assert sign_in("owner", REMOTE_ADDR="192.0.2.1").status_code == 302


def test_resets_are_throttled(site, monkeypatch):
    monkeypatch.setattr("canter.web.throttling.time", type("Still", (), {"time": lambda: 0}))
    tries = range(throttling.RESETS.most + 1)
    codes = [Client().post("/reset/", {"account": "nobody"}).status_code for _ in tries]
    assert codes == [200] * throttling.RESETS.most + [429]


def use_link(text):
    client = Client()
    page = client.get(re.findall(r"/reset/[\w-]+/[\w-]+/", text)[0], follow=True)
    return b"expired" not in page.content and client.post(page.request["PATH_INFO"], NEW_PASSWORD)


def test_without_mail_the_reset_link_goes_to_the_terminal_and_works_once(owner, caplog):
    logger = logging.getLogger("canter.web")
    logger.addHandler(caplog.handler)
    known, unknown = (Client().post("/reset/", {"account": name}) for name in ("Owner", "nobody"))
    logger.removeHandler(caplog.handler)
    assert known.content == unknown.content and "/reset/M" not in known.text
    assert use_link(caplog.text) and not use_link(caplog.text)
    assert sign_in("owner", "another-gait-42").status_code == 302
    assert owner.get("/runs/").status_code == 302


def test_a_mailed_link_names_the_operators_address(site, person, mailoutbox):
    site(mail_url="smtp://127.0.0.1", url="https://canter.example.org")
    person("rider", email="rider@example.org")
    Client().post("/reset/", {"account": "Rider@Example.org"}, headers={"Host": "localhost:666"})
    (mail,) = mailoutbox
    assert mail.to == ["rider@example.org"] and "https://canter.example.org/reset/" in mail.body
    assert use_link(mail.body)


def test_changing_a_password_needs_the_old_one(owner):
    path = "/account/password/"
    assert owner.post(path, {"old_password": "wrong"} | NEW_PASSWORD).status_code == 200
    assert (
        b"is changed"
        in owner.post(path, {"old_password": PASSWORD} | NEW_PASSWORD, follow=True).content
    )
    assert sign_in("owner", "another-gait-42").status_code == 302


def test_a_token_is_shown_once_stored_hashed_and_revocable(owner):
    (secret,) = re.findall(r">(canter_[\w-]+)<", owner.post("/account/", {"name": "laptop"}).text)
    script = Client(headers={"Authorization": f"Bearer {secret}"})
    assert secret not in owner.get("/account/").text + str(list(Token.objects.values()))
    assert script.get("/api/runs").status_code == 200
    assert "a token of that name" in owner.post("/account/", {"name": "laptop"}).text
    token = Token.objects.get(name="laptop")
    assert token.used
    owner.post(f"/account/tokens/{token.pk}/revoke/")
    assert script.get("/api/runs").status_code == 401


def test_an_administrator_suspends_approves_and_removes(person, owner, store):
    admin, path = person("admin", is_staff=True), f"/people/{owner.user.pk}/"
    job = store(state="queued")
    admin.post(path, {"action": "suspend"})
    job.refresh_from_db()
    assert (
        job.state == "stopped" and "suspended" not in admin.get("/people/").text.split("owner")[0]
    )
    assert (owner.get("/runs/").status_code, owner.get("/api/runs").status_code) == (302, 401)
    assert b"has been suspended" in sign_in("owner").content
    admin.post(path, {"action": "remove"})
    admin.post(path, {"action": "approve"})
    assert owner.get("/api/runs").json()["count"] == 1
    assert use_link(admin.post(path, {"action": "reset"}, follow=True).text)

    spam = User.objects.create_user("spam", is_active=False)
    admin.post(f"/people/{spam.pk}/", {"action": "remove"})
    assert not User.objects.filter(username="spam").exists()
    assert admin.post(f"/people/{admin.user.pk}/", {"action": "suspend"}).status_code == 404
