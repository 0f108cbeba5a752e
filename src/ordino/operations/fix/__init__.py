"""`ordino fix`"""
