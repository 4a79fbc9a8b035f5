from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from canter.web.management import user_named


class Command(BaseCommand):
    help = "Let someone who has signed up sign in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--admin", action="store_true", help="and let them approve others")

    def handle(self, name: str, admin: bool, **_: Any) -> None:
        user = user_named(name)
        user.is_active, user.is_staff = True, user.is_staff or admin
        user.save()
        self.stdout.write(f"{user} can sign in{', as an administrator' * user.is_staff}.")
