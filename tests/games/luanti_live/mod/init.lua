-- Takes the step that the setting `live_step` names, and prints lines that begin with "live ".

local radius = tonumber(minetest.settings:get("live_radius") or 112)
local LOW, HIGH = vector.new(-radius, -112, -radius), vector.new(radius + 15, 127, radius + 15)
local MARKERS = 200

local function say(...)
    print("live " .. table.concat({...}, " "))
    io.flush()
end

-- Nothing may grow, flow or fall.
minetest.register_on_mods_loaded(function()
    for _, list in ipairs({minetest.registered_abms, minetest.registered_lbms}) do
        for _, rule in ipairs(list) do rule.action = function() end end
    end
end)

local function emerged(go_on)
    minetest.emerge_area(LOW, HIGH, function(_, _, left)
        if left == 0 then minetest.after(0, go_on) end
    end)
end

-- The first node of the block with this number.
local function corner(number)
    local side = (HIGH.x - LOW.x + 1) / 16
    return LOW + 16 * vector.new(number % side, math.floor(number / side) % 15, math.floor(number / side / 15))
end

local function sorted(value)
    if type(value) ~= "table" then return value.to_string and value:to_string() or tostring(value) end
    local parts = {}
    for key, own in pairs(value) do parts[#parts + 1] = key .. "=" .. sorted(own) end
    table.sort(parts)
    return "{" .. table.concat(parts, ",") .. "}"
end

local steps = {}

function steps.generate() emerged(minetest.request_shutdown) end

local LAMP = vector.new(8, 100, 0)

function steps.build()
    emerged(function()
        math.randomseed(5) -- a controller draws its id from there
        local random = PcgRandom(5)
        local names = {"default:chest", "default:furnace", "default:bookshelf", "pipeworks:tube_1", "pipeworks:filter",
            "mesecons_luacontroller:luacontroller0000", "mesecons_delayer:delayer_off_2", "default:sign_wall_wood", "air"}
        for number = 1, 900 do
            local at = vector.new(random:next(-60, 60), random:next(-40, 60), random:next(-60, 60))
            local name = names[number % #names + 1]
            assert(minetest.registered_nodes[name], name)
            minetest.set_node(at, {name = name, param2 = random:next(0, 3)})
            minetest.get_meta(at):set_string("note", "größer\nEndInventory\n" .. number)
            minetest.get_meta(at):get_inventory():add_item("main", "default:diamond " .. number % 99 + 1)
            if number % 4 == 0 then minetest.get_node_timer(at):set(5000 + number, number) end
        end
        minetest.set_node(LAMP, {name = "mesecons_lightstone:lightstone_red_off"})
        for x = 1, 7 do minetest.place_node(LAMP - vector.new(x, 0, 0), {name = "mesecons:wire_00000000_off"}) end
        minetest.place_node(LAMP - vector.new(8, 0, 0), {name = "mesecons_powerplant:power_plant"})
        local function wait_for_the_lamp()
            if minetest.get_node(LAMP).name:find("_on$") then return minetest.request_shutdown() end
            minetest.after(0.2, wait_for_the_lamp)
        end
        wait_for_the_lamp()
    end)
end

-- A line for each block, and one for each node with metadata or a timer.
function steps.survey()
    for number = 0, ((HIGH.x - LOW.x + 1) / 16) ^ 2 * 15 - 1 do
        local low = corner(number)
        local manip, names, parts = minetest.get_voxel_manip(low, low), {}, {}
        for index, id in ipairs(manip:get_data()) do
            names[id] = names[id] or minetest.get_name_from_content_id(id)
            parts[index] = names[id]
        end
        assert(parts[1] ~= "ignore", "a block is missing")
        local all = table.concat(parts, ",") .. table.concat(manip:get_light_data(), ",") .. table.concat(manip:get_param2_data(), ",")
        say("block", minetest.pos_to_string(low), minetest.sha1(all))
        for _, at in ipairs(minetest.find_nodes_with_meta(low, low:add(15))) do
            local timer = minetest.get_node_timer(at)
            local text = minetest.sha1(sorted(minetest.get_meta(at):to_table()))
            say("node", minetest.pos_to_string(at), minetest.get_node(at).name, text, timer:get_timeout(), timer:get_elapsed())
        end
    end
    say("lamp", minetest.get_node(LAMP).name)
    minetest.request_shutdown()
end

local function marked_count()
    local counts = {}
    for number = 0, MARKERS - 1 do
        minetest.load_area(corner(number))
        counts[number + 1] = minetest.get_meta(corner(number)):get_int("count")
        assert(minetest.get_node(corner(number)).param2 == counts[1] % 256 or counts[1] == 0, "a node is of another save")
        assert(counts[number + 1] == counts[1], "the world is of two saves")
    end
    say("found", counts[1])
    return counts[1]
end

function steps.look()
    marked_count()
    minetest.request_shutdown()
end

-- The server saves after each step, so a step begins only once the save of the one before is answered.
function steps.count()
    local count = marked_count()
    minetest.register_globalstep(function()
        say("saved", count)
        count = count + 1
        for number = 0, MARKERS - 1 do
            minetest.swap_node(corner(number), {name = "default:stone", param2 = count % 256})
            minetest.get_meta(corner(number)):set_int("count", count)
        end
    end)
end

-- Changes 2,000 blocks, and says the longest gap between steps until that is saved.
function steps.time_saves()
    for number = 0, 1999 do minetest.load_area(corner(number)) end
    local round, last, longest, began = 0, nil, 0, 0
    minetest.register_globalstep(function()
        local now = minetest.get_us_time()
        longest = math.max(longest, now - (last or now))
        if now - began > 1.3e6 then
            if round > 0 then say("stood", longest / 1000) end
            if round == 7 then return minetest.request_shutdown() end
            round, longest = round + 1, 0
            for number = 0, 1999 do
                minetest.swap_node(corner(number):add(round), {name = "default:brick", param2 = os.time() % 256})
            end
            began = minetest.get_us_time()
        end
        last = minetest.get_us_time()
    end)
end

function steps.time_loading()
    local began = minetest.get_us_time()
    for number = 0, tonumber(minetest.settings:get("live_blocks")) - 1 do minetest.load_area(corner(number)) end
    say("loaded", (minetest.get_us_time() - began) / 1000)
    minetest.request_shutdown()
end

minetest.after(0, steps[minetest.settings:get("live_step")])
