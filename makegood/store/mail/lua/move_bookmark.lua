-- Stores how far a folder has been read, unless another reader has got further or has begun anew.
-- arg: folder, bookmark (JSON, with validity and uid), replaces (the validity that it had, if any)
-- keys: bookmarks
-- answers: ok, and the bookmark that stands

local text = redis.call('HGET', key('bookmarks'), arg.folder)
local old, new = text and cjson.decode(text), cjson.decode(arg.bookmark)
if not old or old.validity == arg.replaces or (old.validity == new.validity and old.uid < new.uid) then
  text = arg.bookmark
  redis.call('HSET', key('bookmarks'), arg.folder, text)
end
return {'ok', text}
