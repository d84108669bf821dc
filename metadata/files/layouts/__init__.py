"""Tables that are not one row for each instance, response or score: other tools' files, wide scores and chats."""
