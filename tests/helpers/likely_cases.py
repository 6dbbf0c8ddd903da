"""Each case: the files, the edits as (path, old, new), and the fqns that then have a likely break.

An edit whose `old` is None moves the file to `new`, or deletes it.
"""

MODEL = """
from django.db import models

class Check(models.Model):
    grace_time = models.IntegerField()

    def grace_left(self):
        return self.grace - self.late

    def is_down(self):
        return self.grace_left() < 0
"""
REPLY = "class Reply:\n    def __init__(self, code):\n        self.status_code = code\n"
RETRY = "def should_retry(reply):\n    return reply.status_code in (429, 503)\n"
USER = "from pydantic import BaseModel\n\nclass User(BaseModel):\n    email: str\n    is_superuser: bool = False\n"
NEW_USER = "\nclass NewUser(User):\n    password: str\n\ndef add(user: NewUser):\n    return user.is_superuser\n"
CONFTEST = "import pytest\n\n@pytest.fixture\ndef live_server():\n    return {'port': 0, 'requests': []}\n"
SENDER = """
class Sender:
    def deliver(self, text):
        raise NotImplementedError

    def greet(self):
        return self.deliver("hi")
"""
LIBRARYS = "import lib\n" + SENDER.replace("deliver", "push").replace("Sender", "Sender(lib.Base)")
MAIL = "from base import Sender\n\nclass Mail(Sender):\n    def deliver(self, text):\n        return len(text)\n"
ENSURE = "def ensure_ok(reply):\n    if reply.code >= 400:\n        raise ValueError(reply.code)\n"
TOTAL = "import time\n\ndef cart_total(items):\n    return sum(item.price for item in items) * time.time()\n"

RENAME_METHOD = ("models.py", "def grace_left", "def time_left")
RENAME_COLUMN = ("models.py", "grace_time", "grace_period")
RENAME_ATTRIBUTE = ("reply.py", "status_code", "status")
RENAME_FIELD = ("users.py", "is_superuser", "is_admin")
RENAME_FIXTURE = ("tests/conftest.py", "live_server", "server")
RENAME_TOTAL = ("shop/cart.py", "cart_total", "subtotal")

CASES = {
    "a base from a library": ({"models.py": MODEL}, [RENAME_METHOD], ["models.py::Check.is_down"]),
    "a whole rename": ({"models.py": MODEL}, [("models.py", "grace_left", "time_left")], []),
    "an alias keeps the old name": (
        {"models.py": MODEL},
        [RENAME_METHOD, ("models.py", "    def is_down", "    grace_left = time_left\n\n    def is_down")],
        [],
    ),
    "a namesake leaves only the certain use": (
        {
            "models.py": MODEL,
            "b.py": "class B:\n    def grace_left(self): ...\n\ndef f(x):\n    return x.grace_left()\n",
        },
        [RENAME_METHOD],
        ["models.py::Check.is_down"],
    ),
    "an override of a library's method is removed": (
        {
            "m.py": "import lib\n\nclass A(lib.Base):\n    def warm_up(self):\n        super().warm_up()\n\n"
            "    def go(self):\n        self.warm_up()\n"
        },
        [("m.py", "    def warm_up(self):\n        super().warm_up()\n", "")],
        [],
    ),
    "a method is pulled up": (
        {
            "m.py": "class A:\n    pass\n\nclass B(A):\n    def warm_up(self):\n        return 1 + 2\n",
            "u.py": "def f(b):\n    b.warm_up()\n",
        },
        [("m.py", "    pass\n\nclass B(A):\n", ""), ("m.py", "1 + 2\n", "1 + 2\n\nclass B(A):\n    pass\n")],
        [],
    ),
    "a method that wrapped a library's": (
        {"m.py": "class A:\n    def end_stream(self):\n        self.h2.end_stream()\n", "u.py": "h2().end_stream()\n"},
        [("m.py", "def end_stream", "def finish_up")],
        [],
    ),
    "a library with the name of a module inside a package": (
        {"p/__init__.py": "", "p/asyncio.py": MODEL, "p/u.py": "import asyncio\n\nasyncio.is_down()\n"},
        [("p/asyncio.py", "is_down", "has_failed")],
        [],
    ),
    "a method moves, and its caller follows": (
        {"models.py": MODEL + "\nclass Clock:\n    pass\n"},
        [
            ("models.py", "    def grace_left(self):\n        return self.grace - self.late\n\n", ""),
            ("models.py", "    pass", "    def grace_left(self):\n        return self.grace - self.late"),
            ("models.py", "self.grace_left", "self.clock.grace_left"),
        ],
        [],
    ),
    "an override calls the renamed method": (
        {"base.py": SENDER, "mail.py": MAIL},
        [("base.py", "deliver", "transmit"), ("mail.py", "len(text)", "self.transmit(text)")],
        [],
    ),
    "an attribute": ({"reply.py": REPLY, "retry.py": RETRY}, [RENAME_ATTRIBUTE], ["retry.py::should_retry"]),
    "an attribute that another class has": (
        {"reply.py": REPLY, "retry.py": RETRY, "old.py": REPLY.replace("Reply", "Legacy")},
        [RENAME_ATTRIBUTE],
        [],
    ),
    "an attribute that a library has": (
        {"reply.py": REPLY, "retry.py": RETRY, "get.py": "import requests\n\nprint(requests.get('/').status_code)\n"},
        [RENAME_ATTRIBUTE],
        [],
    ),
    "a common attribute": (
        {"reply.py": REPLY.replace("status_code", "name"), "retry.py": RETRY.replace("status_code", "name")},
        [("reply.py", "name", "title_text")],
        [],
    ),
    "prose and a parameter": (
        {
            "reply.py": REPLY,
            "a.py": 'def f(status_code):\n    """See x.status_code."""\n    g(status_code=1)  # x.status_code\n',
        },
        [RENAME_ATTRIBUTE],
        [],
    ),
    "a field, in every language": (
        {
            "users.py": USER,
            "admin.py": "from users import User\n\ndef may(user: User):\n    return user.is_superuser\n\n"
            "def make():\n    return User(is_superuser=True)\n\ndef get(u):\n    return getattr(u, 'is_superuser')\n",
            "web/menu.ts": "export function showsAdmin(user: any) {\n  return user.is_superuser\n}\n",
            "web/types.ts": "export interface UserPublic {\n  is_superuser?: boolean\n}\n// is_superuser\n",
            "templates/user.html": "<p>is_superuser</p>\n{# user.is_superuser #}\n"
            "{% if user.is_superuser %}!{% endif %}\n",
            "seed.yaml": "users:\n  - is_superuser: true\n",
            "docs/api.json": '{"is_superuser": true}',
        },
        [RENAME_FIELD],
        [
            *("admin.py::may", "admin.py::make", "admin.py::get", "seed.yaml", "templates/user.html"),
            *("web/menu.ts::showsAdmin", "web/types.ts::UserPublic"),
        ],
    ),
    "a field that keeps its name outside": (
        {"users.py": USER, "menu.js": "export const shows = (user) => user.is_superuser\n"},
        [("users.py", "is_superuser: bool = False", "is_admin: bool = Field(alias='is_superuser')")],
        [],
    ),
    "a field in queries": (
        {
            "models.py": MODEL,
            "views.py": "def a(q):\n    return q.filter(owner__grace_time__gt=1)\n\n"
            "def b(q):\n    return q.order_by('-grace_time')\n\nclass Admin:\n    list_display = ('grace_time',)\n",
            "migrations/0001.py": "def forward(check):\n    check.grace_time += 1\n",
        },
        [RENAME_COLUMN],
        ["views.py::a", "views.py::b", "views.py::Admin"],
    ),
    "a fixture": (
        {
            "tests/conftest.py": CONFTEST,
            "tests/test_a.py": "import pytest\n\ndef test_a(live_server): ...\n\n"
            "@pytest.mark.usefixtures('live_server')\ndef test_b(): ...\n\n"
            "@pytest.mark.parametrize('n, live_server', [])\ndef test_c(n, live_server): ...\n\n"
            "def helper(live_server): ...\n",
            "tests/test_own.py": CONFTEST + "\ndef test_d(live_server): ...\n",
            "other/test_e.py": "def test_e(live_server): ...\n",
        },
        [RENAME_FIXTURE],
        ["tests/test_a.py::test_a", "tests/test_a.py::test_b"],
    ),
    "a fixture that keeps its name": (
        {"tests/conftest.py": CONFTEST, "tests/test_a.py": "def test_a(live_server): ...\n"},
        [RENAME_FIXTURE, ("tests/conftest.py", "fixture", "fixture(name='live_server')")],
        [],
    ),
    "a function in strings": (
        {
            "shop/cart.py": TOTAL,
            "t.py": "def a():\n    patch('shop.cart.cart_total')\n\ndef b():\n    patch('lib.cart_total')\n",
            "pyproject.toml": "[project.scripts]\ntotal = 'shop.cart:cart_total'\n# shop.cart:cart_total\n",
        },
        [RENAME_TOTAL],
        ["pyproject.toml", "t.py::a"],
    ),
    "a broken call is not also a warning": (
        {"shop/cart.py": TOTAL, "u.py": "from shop import cart\n\ndef f():\n    return cart.cart_total([])\n"},
        [RENAME_TOTAL],
        [],
    ),
    "a patched import": (
        {
            "shop/cart.py": TOTAL,
            "t.py": "def a():\n    patch('shop.cart.time.time')\n\ndef b():\n    patch('time.time')\n",
        },
        [("shop/cart.py", "import time", "from clock import now"), ("shop/cart.py", "time.time", "now")],
        ["t.py::a"],
    ),
    "a patched method": (
        {
            "models.py": MODEL,
            "t.py": "def a():\n    patch('app.views.Check.is_down')\n\ndef b():\n    patch.object(Check, 'is_down')\n",
        },
        [("models.py", "is_down", "has_failed")],
        ["t.py::a", "t.py::b"],
    ),
    "a setting": (
        {
            "app/settings.py": "SITE_ROOT = '/'\nfrom local import *\n",
            "v.py": "from django.conf import settings\n\ndef f():\n    return settings.SITE_ROOT\n",
        },
        [("app/settings.py", "SITE_ROOT", "SITE_URL")],
        ["v.py::f"],
    ),
    "a setting that keeps its variable's name, beside a star import": (
        {
            "settings.py": "BODY_LIMIT = env('BODY_LIMIT')\nfrom local import *\n",
            "urls.py": "from django.conf import settings\n\nprint(settings.BODY_LIMIT)\n",
        },
        [("settings.py", "BODY_LIMIT =", "MAX_BODY =")],
        ["urls.py"],
    ),
    "a setting in a package": (
        {
            "site/settings/base.py": "ALLOW_SIGN_UP = False\n",
            "site/settings/dev.py": "from .base import *\n",
            "site/urls.py": "from django.conf import settings\n\nprint(settings.ALLOW_SIGN_UP)\n",
        },
        [("site/settings/base.py", "ALLOW_SIGN_UP", "HAS_SIGN_UP")],
        ["site/urls.py"],
    ),
    "a setting that now comes with a star import": (
        {"app/settings.py": "SITE_ROOT = '/'\n", "app/base.py": "pass\n", "v.py": "print(settings.SITE_ROOT)\n"},
        [("app/settings.py", "SITE_ROOT = '/'", "from .base import *"), ("app/base.py", "pass", "SITE_ROOT = 1")],
        [],
    ),
    "a receiver whose type is an alias": (
        {"users.py": USER + "Me = Annotated[User, 1]\n\ndef may(me: Me):\n    return me.is_superuser\n"},
        [("users.py", "is_superuser:", "is_admin:")],
        ["users.py::may"],
    ),
    "a template's filter": (
        {
            "tags.py": "@register.filter\ndef mask_key(key):\n    return key[:4] + '*'\n",
            "templates/a.html": "{{ key|mask_key }}",
        },
        [("tags.py", "mask_key", "hide_key")],
        ["templates/a.html"],
    ),
    "a moved file": (
        {
            "shop/cart.py": TOTAL,
            "conf.py": "APPS = ['shop.cart.cart_total']\n",
            "Makefile": "run:\n\tpython shop/cart.py\n",
            "ci.yml": "run: python other/cart.py\n",
        },
        [("shop/cart.py", None, "shop/basket.py")],
        ["Makefile", "conf.py"],
    ),
    "a file that moves with its package": (
        {"shop/cart.py": TOTAL, "conf.py": "APPS = ['shop.cart.cart_total']\n"},
        [("shop/cart.py", None, "src/shop/cart.py")],
        [],
    ),
    "now async": (
        {
            "client.py": ENSURE,
            "job.py": "import asyncio\nfrom client import ensure_ok\n\ndef a(r):\n    ensure_ok(r)\n\n"
            "def b(r):\n    ok = ensure_ok(r)\n    return ok.body\n\ndef c(r):\n    asyncio.run(ensure_ok(r))\n\n"
            "async def d(r):\n    pending = ensure_ok(r)\n    return [pending]\n",
        },
        [("client.py", "def ", "async def "), ("job.py", "[pending]", "await pending, await ensure_ok(r)")],
        ["job.py::a", "job.py::b"],
    ),
    "now async, with an override": (
        {"base.py": SENDER, "mail.py": MAIL, "u.py": "def f(sender):\n    sender.deliver('x')\n"},
        [("base.py", "def deliver", "async def deliver")],
        ["base.py::Sender.greet", "mail.py::Mail.deliver"],
    ),
    "now async, in TypeScript": (
        {
            "a.ts": "export function loadUser(id: number) {\n  return users[id]\n}\n",
            "b.ts": "import { loadUser } from './a'\nfunction a() {\n  const user = loadUser(1)\n"
            "  return user.name\n}\n"
            "async function b() {\n  return (await loadUser(1)).name\n}\nfunction c() {\n  loadUser(1).then(show)\n}\n",
        },
        [("a.ts", "function", "async function")],
        ["b.ts::a"],
    ),
    "no longer async": (
        {"client.py": f"async {ENSURE}", "job.py": "import client\n\nasync def a(r):\n    await client.ensure_ok(r)\n"},
        [("client.py", "async ", "")],
        ["job.py::a"],
    ),
    "now a property": (
        {"models.py": MODEL, "u.py": "def f(check):\n    return check.grace_left()\n"},
        [("models.py", "    def grace_left", "    @property\n    def grace_left")],
        ["models.py::Check.is_down", "u.py::f"],
    ),
    "no longer a property": (
        {"models.py": MODEL.replace("    def grace", "    @property\n    def grace").replace("left()", "left")},
        [("models.py", "    @property\n", "")],
        ["models.py::Check.is_down"],
    ),
    "parameters change places": (
        {
            "m.py": "def move(source, target):\n    return source, target\n\ndef a(job):\n"
            "    move(job.source, job.to)\n\n"
            "def b(source, target):\n    move(source=source, target=target)\n"
        },
        [("m.py", "def move(source, target", "def move(target, source")],
        ["m.py::a"],
    ),
    "an override lacks a new argument": (
        {"base.py": SENDER, "mail.py": MAIL},
        [("base.py", "text)", "text, urgent)"), ("base.py", '"hi"', '"hi", False')],
        ["mail.py::Mail.deliver"],
    ),
    "an override lacks an option that is passed": (
        {"base.py": SENDER, "mail.py": MAIL},
        [("base.py", "text)", "text, urgent=False)"), ("base.py", '"hi"', '"hi", urgent=True')],
        ["mail.py::Mail.deliver"],
    ),
    "an override lacks an option that nobody passes": (
        {"base.py": SENDER, "mail.py": MAIL},
        [("base.py", "text)", "text, urgent=False)")],
        [],
    ),
    "an override keeps the old name": (
        {"base.py": SENDER, "mail.py": MAIL},
        [("base.py", "deliver", "transmit")],
        ["mail.py::Mail.deliver"],
    ),
    "an unresolved call lacks a new argument": (
        {
            "models.py": MODEL,
            "u.py": "def f(check):\n    return check.is_down()\n\ndef g(c):\n    return c.is_down(*c.args)\n",
        },
        [("models.py", "is_down(self", "is_down(self, now")],
        ["u.py::f"],
    ),
    "TypeScript's members": (
        {
            "a.ts": "export class Cart {\n  lineItems = []\n  grandTotal() {\n    return 1 + 2\n  }\n}\n",
            "b.js": "function a(cart) {\n  return cart.grandTotal()\n}\nfunction b({ lineItems }) {\n"
            "  return lineItems\n}\n",
        },
        [("a.ts", "grandTotal", "sumUp"), ("a.ts", "lineItems", "rowList")],
        ["b.js::a", "b.js::b"],
    ),
    "an attribute that a constructor sets, in JavaScript": (
        {
            "a.js": "export class Cart {\n  constructor(n) {\n    let x = n\n    this.lineItems = []\n  }\n}\n",
            "b.js": "function b(cart) {\n  return cart.lineItems.length\n}\n",
        },
        [("a.js", "lineItems", "rowList")],
        ["b.js::b"],
    ),
    "a component's prop": (
        {
            "a.tsx": "interface Props { isLoading: boolean }\nexport const Panel = (p: Props) => <i {...p} />\n",
            "b.tsx": "import { Panel } from './a'\nimport { Button } from 'kit'\n"
            "const Own = () => <Panel isLoading />\nconst Other = () => <Button isLoading />\n",
        },
        [("a.tsx", "isLoading", "isBusy")],
        ["b.tsx::Own"],
    ),
    "a function in pages and components": (
        {
            "money.js": "export function formatMoney(cents) {\n  return cents / 100\n}\n",
            "a.html": '<a onclick="formatMoney(1)">',
            "prose.html": "<p>See formatMoney.</p>",
            "A.vue": "<script setup>\nimport { formatMoney } from '@/money'\n</script>\n",
            "Library.vue": "<script setup>\nimport { formatMoney } from 'accounting'\nformatMoney(1)\n</script>\n",
            "Own.svelte": "<script>\nconst formatMoney = String\n</script>\n{formatMoney(1)}\n",
        },
        [("money.js", "formatMoney", "asMoney")],
        ["a.html", "A.vue"],
    ),
    "a route's endpoint": (
        {
            "views.py": "@bp.route('/')\ndef order_list():\n    return render(1)\n\n"
            "def back():\n    return url_for('.order_list')\n",
            "other.py": "def back():\n    return reverse('order_list')\n",
            "templates/a.html": "<a href=\"{{ url_for('shop.order_list') }}\">",
        },
        [("views.py", "def order_list", "def orders")],
        ["views.py::back", "templates/a.html"],
    ),
    "an export keeps the old name": (
        {"a.ts": "export function isLoggedIn() {\n  return token() !== null\n}\n"},
        [("a.ts", "export function isLoggedIn", "export { hasToken as isLoggedIn }\nfunction hasToken")],
        [],
    ),
    "an entry point with the name of its package": (
        {"app/__init__.py": "", "app/main.py": "app = make()\n", "pyproject.toml": 'entry = "app.main:app"\n'},
        [("app/main.py", "app", "api")],
        ["pyproject.toml"],
    ),
    "a common method of a class with no base": (
        {"base.py": "import lib\n@lib.registered" + SENDER.replace("deliver", "push")},
        [("base.py", "def push", "def enter")],
        ["base.py::Sender.greet"],
    ),
    "a common method that a library's base may have": (
        {"base.py": LIBRARYS.replace("raise NotImplementedError", "super().push(text)")},
        [("base.py", "def push", "def enter")],
        [],
    ),
    "a common method that is its class's own": (
        {"base.py": LIBRARYS, "u.py": "from base import Sender\ndef f(s: Sender, x):\n    s.push(1)\n    x.push(2)\n"},
        [("base.py", "def push", "def enter")],
        ["base.py::Sender.greet", "u.py::f"],
    ),
    "a common function, patched through its module": (
        {"m.py": "def send(x):\n    return [x]\n", "t.py": "import m\ndef f(mp):\n    mp.setattr(m, 'send', id)\n"},
        [("m.py", "send", "post_it")],
        ["t.py::f"],
    ),
    "a new base may have the method": (
        {"base.py": "import lib\n" + SENDER},
        [
            (
                "base.py",
                "Sender:\n    def deliver(self, text):\n        raise NotImplementedError\n",
                "Sender(lib.Base):",
            )
        ],
        [],
    ),
    "uses that are ready to fail": (
        {
            "reply.py": REPLY,
            "u.py": "def a(r):\n    return hasattr(r, 'status_code') and r.status_code\n"
            "def b(r):\n    with pytest.raises(AttributeError):\n        r.status_code\n"
            "def c(r):\n    try:\n        r.status_code\n    except AttributeError:\n        pass\n"
            "def d(r):\n    with pytest.raises(KeyError):\n        r.status_code\n",
        },
        [RENAME_ATTRIBUTE],
        ["u.py::d"],
    ),
    "now async, under another name": (
        {"checks.py": ENSURE, "u.py": "from checks import ensure_ok as ok\ndef f(reply):\n    ok(reply)\n"},
        [("checks.py", "def", "async def")],
        ["u.py::f"],
    ),
    "a method becomes abstract": (
        {
            "base.py": "from abc import ABC, abstractmethod\n" + SENDER.replace("Sender", "Sender(ABC)"),
            "mail.py": MAIL + "class Post(Mail): ...\nclass Fax(Sender):\n    greet = None\n"
            "class Between(Sender): ...\nclass Leaf(Between):\n    def greet(self): ...\n",
        },
        [("base.py", "    def greet", "    @abstractmethod\n    def greet")],
        ["mail.py::Post"],
    ),
    "a new abstract method": (
        {"base.py": "import abc\n" + SENDER.replace("Sender", "Sender(metaclass=abc.ABCMeta)"), "mail.py": MAIL},
        [("base.py", "    def greet", "    @abc.abstractmethod\n    def hang_up(self): ...\n    def greet")],
        ["mail.py::Mail"],
    ),
    "a base still calls the name that an override keeps": (
        {"base.py": SENDER, "mail.py": MAIL + "\n    def again(self):\n        return self.deliver('')\n"},
        [("base.py", "def deliver", "def post_it")],
        ["base.py::Sender.greet", "mail.py::Mail.deliver"],
    ),
    "an override is renamed without its base": (
        {"base.py": SENDER, "mail.py": MAIL},
        [("mail.py", "deliver", "post_it")],
        ["mail.py::Mail.post_it"],
    ),
    "an override becomes a helper": (
        {"base.py": SENDER, "mail.py": MAIL + "\n    def again(self):\n        return self.deliver('')\n"},
        [("mail.py", "deliver", "post_it")],
        [],
    ),
    "a class drops its base": (
        {"users.py": USER + NEW_USER},
        [("users.py", "NewUser(User)", "NewUser(BaseModel)")],
        ["users.py::add"],
    ),
    "a class takes a subclass of its base": (
        {"users.py": USER + NEW_USER},
        [("users.py", "class NewUser(User)", "class Guest(User): ...\n\nclass NewUser(Guest)")],
        [],
    ),
    "a module with `__getattr__`": (
        {
            "state.py": "active_user = Var()\nold_stack = Var()\n\ndef __getattr__(name):\n    return shim(name)\n",
            "a.py": "from state import active_user\n",
            "b.py": "from state import old_stack\n",
            "c.py": "try:\n    from state import active_user\nexcept ImportError:\n    pass\n",
        },
        [("state.py", "active_user = Var()\nold_stack = Var()", "SHIMS = {'old_stack': 1}")],
        ["a.py"],
    ),
    "a file's bare name, far from its folder": (
        {"demo/setup.py": "x = 1\n", "demo/Makefile": "a:\n\tpython setup.py\n", "build.py": "open('setup.py')\n"},
        [("demo/setup.py", None, None)],
        ["demo/Makefile"],
    ),
    "a global of a classic script, and an ambient one": (
        {
            "menu.js": "function toggleMenu() {\n  return 1\n}\n",
            "types.ts": "declare global {\n  interface FetchEvent {}\n}\nexport {}\n",
            "a.js": "toggleMenu()\n",
            "b.ts": "let event: FetchEvent\n",
        },
        [("menu.js", "toggleMenu", "flipMenu"), ("types.ts", "interface FetchEvent {}", "")],
        ["a.js"],
    ),
    "a name that the browser has too": (
        {"a.js": "class Modal {\n  toggle() {}\n}\n", "b.js": "document.body.classList.toggle('dark')\n"},
        [("a.js", "toggle() {}", "")],
        [],
    ),
    "Go": (
        {
            "cart/a.go": "package cart\n\ntype Cart struct {\n\tLineItems []int\n}\n\n"
            "func (c Cart) GrandTotal() int { return 1 + 2 }\n\nfunc NewCart() Cart { return Cart{} }\n",
            "main.go": "package main\n\nfunc a() { cart.NewCart() }\n\nfunc b(c cart.Cart) { c.GrandTotal() }\n\n"
            "func c() any { return cart.Cart{LineItems: nil} }\n\nfunc d() { other.NewCart() }\n",
        },
        [("cart/a.go", "GrandTotal", "SumUp"), ("cart/a.go", "NewCart", "Empty"), ("cart/a.go", "LineItems", "Rows")],
        ["main.go::a", "main.go::b", "main.go::c"],
    ),
    "Rust": (
        {
            "src/cart.rs": "pub struct Cart {\n    pub line_items: u8,\n}\nimpl Cart {\n"
            "    pub fn grand_total(&self) -> u8 { 1 + 2 }\n}\n"
            "pub fn new_cart() -> u8 { 4 * 5 }\n",
            "src/main.rs": "fn a() { cart::new_cart(); }\nfn b(c: Cart) { c.grand_total(); }\n"
            "fn c(c: Cart) -> u8 { c.line_items }\n",
        },
        [
            ("src/cart.rs", "grand_total", "sum_up"),
            ("src/cart.rs", "new_cart", "make"),
            ("src/cart.rs", "line_items", "n"),
        ],
        ["src/main.rs::a", "src/main.rs::b", "src/main.rs::c"],
    ),
    "Java": (
        {
            "Cart.java": "class Cart {\n  int grandTotal() { return 1 + 2; }\n"
            "  int twice() { return 2 * grandTotal(); }\n}\n",
            "Shop.java": "class Shop {\n  int pay(Cart c) { return c.grandTotal(); }\n}\n",
        },
        [("Cart.java", "int grandTotal", "int sumUp")],
        ["Cart.java::Cart.twice", "Shop.java::Shop.pay"],
    ),
}
