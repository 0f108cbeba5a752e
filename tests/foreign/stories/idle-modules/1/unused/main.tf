variable "given" {}
