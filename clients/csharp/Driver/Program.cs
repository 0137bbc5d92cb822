// A whole driver. Run `tangere serve`, then `dotnet run [ADDRESS [SECONDS]]`.

using System;
using System.Threading;
using Tangere;

var server = new Server { Address = args.Length > 0 ? args[0] : null };
var ticks = 1000 * (args.Length > 1 ? double.Parse(args[1]) : 3);
try
{
    var attach = new Attach { Tool = "peg", Model = Model.Touch };
    using var device = new Device(server, attach, Convention.OpenHaptics);
    for (var tick = 1; tick <= ticks; tick++)
    {
        // In place of the arm's encoders: a hand that pushes the peg 3 mm too far. In mm, y up.
        var handle = new Frame(new Vector(0, Math.Max(10 - 0.02 * tick, -23), 0));
        // A real driver sends every force to the motors.
        var feedback = device.Update(handle);
        if (tick % 20 == 0) Console.WriteLine($"{feedback.Force.Y:F2} N up  {device.Reasons}");
        for (string line; (line = device.NextEvent()) != null;) Console.Error.WriteLine(line);
        Thread.Sleep(1);
    }
    return 0;
}
catch (TangereException error)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}
