variable "later" {
  type        = bool
  default     = false
  description = "Which of the two versions."
}

locals {
  before = {
    number    = 1
    exact     = 12345678901234567890.123456789
    flag      = true
    text      = "a \"quoted\" <b> $${c}\t\u001b[31m é"
    list      = ["a", "b", "c", "d", "e", "f", "g", "h"]
    objects   = [{ id = "one", size = 1 }, { id = "two", size = 2 }, { id = "three", size = 3 }]
    scripts   = ["one\ntwo\nthree"]
    lines     = "one\ntwo\nthree\n"
    grows     = "one"
    json      = jsonencode({ keep = [1, 2], change = { a = 1 }, drop = null })
    spaced    = "{\"a\": [1.50, true]}"
    to_json   = "plain"
    empty     = {}
    nulled    = "x"
    retyped   = ["x"]
    "odd key" = 1
    tags      = { same = "shown" }
    secret    = sensitive("old")
    hidden    = "same"
    shown     = sensitive("same")
    dropped   = { deep = [1, { er = "x" }] }
  }
  after = {
    number    = 2.5
    exact     = 12345678901234567890.123456788
    flag      = false
    text      = ""
    list      = ["a", "b", "c", "x", "e", "f", "g", "h", "i"]
    objects   = [{ id = "one", size = 1 }, { id = "two", size = 4 }, { id = "three", size = 3 }]
    scripts   = ["one\n2\nthree"]
    lines     = "one\n2\nthree\nfour\n"
    grows     = "one\ntwo"
    json      = jsonencode({ keep = [1, 2], change = { a = 2 }, add = "[]" })
    spaced    = "{ \"a\": [1.50,true] }"
    to_json   = jsonencode(["x"])
    empty     = { now = [] }
    nulled    = null
    retyped   = { x = 1 }
    "odd key" = 2
    tags      = { same = "shown" }
    secret    = sensitive("new")
    hidden    = sensitive("same")
    shown     = "same"
    added     = [null, "two\nlines", terraform_data.source.id]
  }
}

resource "terraform_data" "source" {
  triggers_replace = { version = 1 }
  input            = var.later ? "x" : ""
  provisioner "local-exec" {
    command = "true ${self.id}"
  }
}

resource "terraform_data" "values" {
  input      = [local.before, local.after][var.later ? 1 : 0]
  depends_on = [module.part]
}

module "part" {
  source   = "./part"
  for_each = toset(["a.b", "c"])
  text     = "${each.key}${var.later}"
}

output "from_module" {
  value = module.part["c"].text
}

output "collections" {
  value = {
    list  = tolist([1, var.later ? 2 : 0.1])
    set   = toset(["b", "a"])
    map   = tomap({ lines = "one\nEOT\n" })
    nulls = [tostring(null), null]
    empty = [[], {}]
  }
}

output "secret" {
  value     = var.later ? "new" : "old"
  sensitive = true
}

output "unchanged_and_long" {
  value = "<a&b>"
}
